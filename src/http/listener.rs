//! Accepting connections and serving HTTP on them.
//!
//! `axum::serve` would do, but for its backlog of 128 and its lack of a header timeout.

use std::convert::Infallible;
use std::io::Cursor;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::response::Response;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::Service;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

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
                connections.spawn(serve_connection(stream, service.clone(), stop.child_token()));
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

async fn serve_connection<S>(stream: TcpStream, service: S, stop: CancellationToken)
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible>,
    S::Future: Send + 'static,
{
    stream.set_nodelay(true).ok();
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        // Replies are small: one copy and a plain send cost less than a vectored write.
        .writev(false)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);

    match stop.run_until_cancelled(&mut connection).await {
        None => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            connection.await.ok();
        }
        Some(Err(error)) if error.is_timeout() => {
            let parts = connection.into_parts();
            // With nothing read, this is only an idle connection, which is closed without a reply.
            if !parts.read_buf.is_empty() {
                let reply = b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
                parts.io.into_inner().write_all(reply).await.ok();
            }
        }
        // Found by the failure to parse it, so that HTTP/1 pays nothing for the choice.
        Some(Err(error)) if error.is_parse_version_h2() => {
            Box::pin(serve_http2(connection.into_parts(), stop)).await;
        }
        Some(_) => {}
    }
}

/// For a client that speaks HTTP/2 from its first byte, as gRPC does.
async fn serve_http2<S>(parts: http1::Parts<TokioIo<TcpStream>, S>, stop: CancellationToken)
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible>,
    S::Future: Send + 'static,
{
    let (reader, writer) = parts.io.into_inner().into_split();
    let from_the_start = tokio::io::join(Cursor::new(parts.read_buf).chain(reader), writer);
    let mut connection = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(HEADER_TIMEOUT)
        .serve_connection(TokioIo::new(from_the_start), parts.service);
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        std::pin::Pin::new(&mut connection).graceful_shutdown();
        connection.await.ok();
    }
}
