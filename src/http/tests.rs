//! Connections, on real sockets. A test that needs minutes to pass moves Tokio's clock.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::routing::get;
use futures_util::{StreamExt, stream};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{self, sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;

use super::listener;
use super::socket::WRITE_TIMEOUT;

const PLAIN: &str = "text/plain";
const EVENTS: &str = "text/event-stream";
const GET: &str = "GET / HTTP/1.1\r\nhost: lab\r\n\r\n";
const LARGE: &[u8] = &[b'x'; 8 * 1024];

/// A client that has sent `request` to a server whose `/` answers with `body`, once.
async fn connect(request: &str, content_type: &'static str, body: Body) -> TcpStream {
    let body = std::sync::Arc::new(parking_lot::Mutex::new(Some(body)));
    let reply = async move || ([("content-type", content_type)], body.lock().take().unwrap());
    let routes = Router::new().route("/", get(reply)).route("/next", get("the next reply"));
    let listener = listener::bind("127.0.0.1:0".parse().unwrap(), "").unwrap();
    let client = TcpSocket::new_v4().unwrap();
    client.set_recv_buffer_size(64 * 1024).unwrap();
    let mut client = client.connect(listener.local_addr().unwrap()).await.unwrap();
    client.write_all(request.as_bytes()).await.unwrap();
    tokio::spawn(listener::serve(listener, TowerToHyperService::new(routes), Default::default()));
    client
}

/// A body that has what is sent to it. The sender is closed when the server drops the body.
fn fed_body() -> (mpsc::Sender<&'static str>, Body) {
    let (feed, fed) = mpsc::channel(4);
    (feed, Body::from_stream(ReceiverStream::new(fed).map(Ok::<_, Infallible>)))
}

/// The same, with far more than any buffer holds.
fn endless_body() -> (mpsc::Sender<()>, Body) {
    let (alive, held) = mpsc::channel(1);
    let chunks = stream::repeat_with(move || {
        let _until_the_body_is_dropped = &held;
        Ok::<_, Infallible>(Bytes::from_static(LARGE))
    });
    (alive, Body::from_stream(chunks))
}

async fn read_until(client: &mut TcpStream, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) {
        text.push(client.read_u8().await.unwrap_or_else(|_| panic!("only got {text:?}")).into());
    }
    text
}

/// Lets time pass at once. Between two calls the clock is real, for the kernel's sake.
async fn wait(duration: Duration) {
    time::pause();
    sleep(duration).await;
    time::resume();
}

#[tokio::test]
async fn a_client_that_never_reads_loses_its_connection() {
    for content_type in [PLAIN, EVENTS] {
        let (alive, body) = endless_body();
        let mut client = connect(GET, content_type, body).await;
        read_until(&mut client, "\r\n\r\n").await;
        wait(WRITE_TIMEOUT / 2).await;
        assert!(!alive.is_closed());
        wait(WRITE_TIMEOUT * 4).await;
        assert!(alive.is_closed(), "{content_type}");
        let rest = client.read_to_end(&mut Vec::new()).await;
        assert_eq!(rest.unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}

#[tokio::test]
async fn a_slow_reader_keeps_its_connection_even_if_the_server_starves() {
    let (alive, body) = endless_body();
    let mut client = connect(GET, PLAIN, body).await;
    // More than the client's buffer, and too little for the kernel to wake the server.
    let mut portion = vec![0; 256 * 1024];
    for _ in 0..6 {
        client.read_exact(&mut portion).await.unwrap();
        wait(WRITE_TIMEOUT / 2).await;
    }

    // The server shares this thread, and so gets no turn until its time is long past.
    let mut client = client.into_std().unwrap();
    client.set_nonblocking(false).unwrap();
    std::io::Read::read_exact(&mut client, &mut portion).unwrap();
    time::pause();
    time::advance(WRITE_TIMEOUT * 10).await;
    sleep(WRITE_TIMEOUT / 2).await;
    assert!(!alive.is_closed());
}

#[tokio::test]
async fn a_quiet_event_stream_stays_open_until_its_client_leaves() {
    let (feed, body) = fed_body();
    let mut client = connect(GET, EVENTS, body).await;
    read_until(&mut client, "\r\n\r\n").await;
    wait(WRITE_TIMEOUT * 10).await;
    feed.send("data: late\n\n").await.unwrap();
    read_until(&mut client, "data: late\n\n\r\n").await;
    drop(client);
    timeout(Duration::from_secs(30), feed.closed()).await.expect("the work stops");
}

#[tokio::test]
async fn an_event_stream_is_chunked_and_the_next_request_is_answered() {
    const NEXT: &str = "GET /next HTTP/1.1\r\nhost: lab\r\n\r\n";
    for (early, late) in [(NEXT, ""), NEXT.split_at(9), ("", NEXT)] {
        let (feed, body) = fed_body();
        let mut client = connect(&format!("{GET}{early}"), EVENTS, body).await;
        let head = read_until(&mut client, "\r\n\r\n").await;
        let start = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n";
        assert!(head.starts_with(start) && head.contains("transfer-encoding: chunked"), "{head}");

        client.write_all(late.as_bytes()).await.unwrap();
        feed.send("").await.unwrap();
        sleep(Duration::from_millis(1)).await;
        feed.send("data: hello\n\n").await.unwrap();
        drop(feed);
        assert_eq!(read_until(&mut client, "0\r\n\r\n").await, "D\r\ndata: hello\n\n\r\n0\r\n\r\n");
        read_until(&mut client, "the next reply").await;
    }
}

#[tokio::test]
async fn an_event_stream_is_framed_as_its_request_asks() {
    for (request, end) in [
        ("GET / HTTP/1.0\r\n\r\n", "\r\n\r\ndata\n\n"),
        ("GET / HTTP/1.1\r\nconnection: close\r\n\r\n", "data\n\n\r\n0\r\n\r\n"),
        ("HEAD / HTTP/1.1\r\nconnection: close\r\n\r\n", "GMT\r\n\r\n"),
    ] {
        let body = Body::from_stream(stream::iter([Ok::<_, Infallible>("data\n\n")]));
        let mut reply = String::new();
        connect(request, EVENTS, body).await.read_to_string(&mut reply).await.unwrap();
        assert!(reply.ends_with(end) && !reply.contains("keep-alive"), "{reply}");
    }
}
