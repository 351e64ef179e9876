//! Accepting connections and serving HTTP on them.
//!
//! `axum::serve` would do, but for its backlog of 128 and its lack of a header timeout.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::response::Response;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::event_stream;
use super::socket::Socket;

/// The system may cut this without a word: macOS does, to 128.
const BACKLOG: u32 = 4096;
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 64 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Listens with the current runtime. An error names `flag`, which chooses the address.
pub fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address} (choose another with {flag})"))
}

/// Where a client on this machine finds a listener that may be bound to every interface.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        _ => address,
    }
}

/// Serves until `stop`, then waits for the requests in progress.
pub async fn serve<S>(listener: TcpListener, service: S, stop: CancellationToken)
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible> + Clone + Send + 'static,
    S::Future: Send + 'static,
{
    let connections = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                // A token of its own, or every poll of every connection would take one lock.
                let stop = stop.child_token();
                connections.spawn(serve_connection(Socket::new(stream), service.clone(), stop));
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection until another one closes: {error}");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn serve_connection<S>(socket: Socket, service: S, stop: CancellationToken) -> Option<()>
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible> + Clone,
    S::Future: Send + 'static,
{
    let mut socket = Box::new(socket);
    loop {
        // Boxed, so that its memory is free while a stream is sent.
        let (returned, reply) = Box::pin(serve_http1(socket, service.clone(), &stop)).await?;
        socket = returned;
        event_stream::send(&mut socket, reply).await?;
    }
}

/// Serves requests until the connection ends, or returns it with an event stream to send.
async fn serve_http1<S>(
    socket: Box<Socket>,
    service: S,
    stop: &CancellationToken,
) -> Option<(Box<Socket>, Box<Response>)>
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible> + Clone,
    S::Future: Send + 'static,
{
    let inner = service.clone();
    let diverting = service_fn(move |request| {
        let may_divert = event_stream::may_divert(&request);
        event_stream::divert(inner.call(request), may_divert)
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        // Replies are small: one copy and a plain send cost less than a vectored write.
        .writev(false)
        .max_header_size(MAX_HEADER_BYTES)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(socket), diverting);

    let ended = stop.run_until_cancelled(&mut connection).await;
    let error = match ended {
        Some(ended) => ended.err()?,
        None => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await.err()?
        }
    };
    let http1::Parts { io, read_buf, .. } = connection.into_parts();
    let mut socket = io.into_inner();
    socket.put_back(&read_buf);
    if error.is_parse_version_h2() {
        // Found by the failure to parse it, so that HTTP/1 pays nothing for the choice.
        Box::pin(serve_http2(socket, service, stop)).await;
        return None;
    }
    // With nothing read, it is only an idle connection, which is closed without a reply.
    if error.is_timeout() && !read_buf.is_empty() {
        let reply =
            b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
        socket.write_all(reply).await.ok();
    }
    // On a stalled socket, the end of an earlier reply has gone with hyper's buffer.
    let reply = event_stream::diverted(&error).filter(|_| !socket.is_stalled())?;
    Some((socket, reply))
}

/// For a client that speaks HTTP/2 from its first byte, as gRPC does.
async fn serve_http2<S>(socket: Box<Socket>, service: S, stop: &CancellationToken)
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible>,
    S::Future: Send + 'static,
{
    let mut connection = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(HEADER_TIMEOUT)
        .serve_connection(TokioIo::new(socket), service);
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        std::pin::Pin::new(&mut connection).graceful_shutdown();
        connection.await.ok();
    }
}
