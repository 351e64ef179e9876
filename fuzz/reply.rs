//! A server's reply reads the same however it is cut up, and as hyper reads it.

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use starvelab_load::exchange::exchange;
use starvelab_load::{EventReader, RequestTemplate};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex, join, sink};

#[derive(Debug, PartialEq)]
struct Heard {
    status: u16,
    body: Vec<u8>,
}

pub fn fuzz(reply: &[u8]) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let whole = ours(reply, reply.len().max(1)).await;
        assert_eq!(whole, ours(reply, 1 + reply.len() % 7).await);
        // Each of the two refuses some oddities that the other takes, and hyper overlooks a
        // `chunked` in a header that is not ASCII.
        if let (Some((ours, _)), Some(hypers)) = (whole, hypers(reply).await)
            && reply.is_ascii()
        {
            assert_eq!(ours, hypers);
        }
    });
}

/// Also whether the body's events told of a job's end.
async fn ours(reply: &[u8], piece: usize) -> Option<(Heard, bool)> {
    let request = RequestTemplate::new("GET", "/", [], Bytes::new()).unwrap().build(0);
    let (mut server, incoming) = duplex(piece);
    let (mut body, mut events, mut ended) = (Vec::new(), EventReader::default(), false);
    let mut keep = |data: &[u8]| {
        body.extend_from_slice(data);
        ended = ended || events.read(data).is_some();
    };
    let asking = async { exchange(&mut join(incoming, sink()), &request, &mut keep).await };
    let (head, _) = tokio::join!(asking, async move { server.write_all(reply).await });
    Some((Heard { status: head.ok()?.status.as_u16(), body }, ended))
}

async fn hypers(reply: &[u8]) -> Option<Heard> {
    let (mut server, client) = duplex(reply.len() + 100);
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(client)).await.ok()?;
    let asking = async move {
        let reply = sender.send_request(http::Request::new(Empty::<Bytes>::new())).await.ok()?;
        let status = reply.status().as_u16();
        Some(Heard { status, body: reply.collect().await.ok()?.to_bytes().into() })
    };
    let answering = async move {
        server.read_u8().await?;
        server.write_all(reply).await
    };
    tokio::join!(asking, connection, answering).0
}
