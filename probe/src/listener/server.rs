//! Accepts connections, and answers one request on each.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::pages::{Page, is_local};
use crate::monitor::Monitor;

const TIMEOUT: Duration = Duration::from_secs(30);
/// The listener must not use up the service's file descriptors.
const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: u64 = 64 * 1024;
const MAX_HEADERS: usize = 100;

/// What matters of a request.
struct Head {
    method: String,
    path: String,
    host: Option<Vec<u8>>,
}

pub(crate) async fn serve(listener: TcpListener, monitor: Monitor, allow_remote: bool) {
    let mut connections = VecDeque::<JoinHandle<_>>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MAX_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        let answering = answer(stream, monitor.clone(), allow_remote);
        connections.push_back(tokio::spawn(timeout(TIMEOUT, answering)));
    }
}

async fn answer(mut stream: TcpStream, monitor: Monitor, allow_remote: bool) -> io::Result<()> {
    let head = read_head(&mut stream).await?;
    let Page { status, content_type, body } = match &head {
        None => Page::error("400 Bad Request", "That is no HTTP/1 request, or it is too long."),
        Some(Head { method, path, host }) if method == "GET" || method == "HEAD" => {
            let trusted = allow_remote || is_local(stream.peer_addr()?.ip(), host.as_deref());
            Page::at(path, &monitor, trusted).await
        }
        Some(_) => Page::error("405 Method Not Allowed", "Only GET is served."),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\n\
         allow: GET, HEAD\r\nconnection: close\r\n\r\n{}",
        body.len(),
        if head.is_some_and(|head| head.method == "HEAD") { "" } else { &body },
    );
    stream.write_all(response.as_bytes()).await?;
    stream.shutdown().await?;
    // Closing with input unread would reset the connection, and lose the response.
    tokio::io::copy(&mut stream.take(MAX_HEAD_BYTES), &mut tokio::io::sink()).await.map(drop)
}

async fn read_head(stream: &mut TcpStream) -> io::Result<Option<Head>> {
    let (mut input, mut bytes) = (stream.take(MAX_HEAD_BYTES), Vec::with_capacity(1024));
    while input.read_buf(&mut bytes).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes) {
            Ok(httparse::Status::Partial) => {}
            Ok(httparse::Status::Complete(_)) => return Ok(Head::of(&request)),
            Err(_) => break,
        }
    }
    Ok(None)
}

impl Head {
    fn of(request: &httparse::Request) -> Option<Self> {
        let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
        // A proxy sends the whole URL.
        let path = match request.path?.strip_prefix("http://") {
            Some(url) => &url[url.find('/')?..],
            None => request.path?,
        };
        Some(Self {
            method: request.method?.to_owned(),
            path: path.split('?').next()?.to_owned(),
            host: host.map(|host| host.value.to_vec()),
        })
    }
}
