//! Sending server-sent events over HTTP/1.1 without hyper.
//!
//! hyper keeps two buffers of 8 KB for each connection, and a stream that waits for its next event
//! needs neither. So the service hands such a reply back as an error, which makes hyper give up
//! the socket. Once the stream has ended, hyper gets the socket again.

use std::convert::Infallible;
use std::error::Error;
use std::time::SystemTime;

use axum::response::Response;
use futures_util::{FutureExt, StreamExt};
use http::header::{CONNECTION, CONTENT_TYPE};
use http::response::Parts;
use http::{Method, Request, Version};
use hyper::body::{Body, Incoming};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;

use super::socket::Socket;

const EVENTS_PER_WRITE: usize = 128;

/// A reply on its way out of hyper, which lends its errors only by reference.
#[derive(Debug, thiserror::Error)]
#[error("the reply is an event stream")]
pub struct Diverted(Mutex<Option<Box<Response>>>);

/// Whether the reply needs nothing of hyper: no other framing, no close, no body left to read.
pub fn may_divert(request: &Request<Incoming>) -> bool {
    let closes = || {
        let mut options = request.headers().get_all(CONNECTION).iter();
        options.any(|option| !option.as_bytes().eq_ignore_ascii_case(b"keep-alive"))
    };
    request.method() == Method::GET
        && request.version() == Version::HTTP_11
        && request.body().is_end_stream()
        && !closes()
}

/// Turns an event stream into an error, and lets any other reply through.
pub fn divert(
    reply: impl Future<Output = Result<Response, Infallible>>,
    may_divert: bool,
) -> impl Future<Output = Result<Response, Diverted>> {
    reply.map(move |Ok(reply)| {
        let kind = reply.headers().get(CONTENT_TYPE);
        if may_divert && kind.is_some_and(|kind| kind == "text/event-stream") {
            return Err(Diverted(Mutex::new(Some(Box::new(reply)))));
        }
        Ok(reply)
    })
}

/// The reply that `error` carries, if [`divert`] made it.
pub fn diverted(error: &hyper::Error) -> Option<Box<Response>> {
    error.source()?.downcast_ref::<Diverted>()?.0.lock().take()
}

/// Sends the whole reply. `None` if the client left or the stream failed.
pub async fn send(socket: &mut Socket, reply: Box<Response>) -> Option<()> {
    let (head, body) = {
        let (head, body) = (*{ reply }).into_parts();
        (encode_head(&head), body)
    };
    socket.write_all(&{ head }).await.ok()?;
    let mut batches = body.into_data_stream().ready_chunks(EVENTS_PER_WRITE);
    loop {
        let batch = tokio::select! {
            biased;
            batch = batches.next() => batch,
            () = socket.closed() => return None,
        };
        let Some(batch) = batch else {
            return socket.write_all(b"0\r\n\r\n").await.ok();
        };
        let events = batch.into_iter().collect::<Result<Vec<_>, _>>().ok()?.concat();
        // A chunk of no bytes would end the reply.
        if !events.is_empty() {
            let size = format!("{:X}\r\n", events.len());
            socket.write_all(&[size.as_bytes(), &events, b"\r\n"].concat()).await.ok()?;
        }
    }
}

fn encode_head(head: &Parts) -> Vec<u8> {
    let mut bytes = format!("HTTP/1.1 {}\r\n", head.status).into_bytes();
    for (name, value) in &head.headers {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    let date = httpdate::fmt_http_date(SystemTime::now());
    bytes.extend(format!("transfer-encoding: chunked\r\ndate: {date}\r\n\r\n").bytes());
    bytes
}
