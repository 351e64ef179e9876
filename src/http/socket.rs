//! An accepted connection, which gives up on a client that has stopped reading.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Interval, interval};

/// How long a client may take none of what is sent to it.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_WRITE_EVERY: Duration = Duration::from_secs(1);

pub struct Socket {
    stream: TcpStream,
    put_back: Bytes,
    stall: Option<Stall>,
}

/// The time during which the kernel has had no room for a write.
struct Stall {
    since: Instant,
    retries: Interval,
}

impl Socket {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).ok();
        Self { stream, put_back: Bytes::new(), stall: None }
    }

    /// Makes bytes that were read too early come again.
    pub fn put_back(&mut self, bytes: &[u8]) {
        self.put_back = [bytes, &self.put_back].concat().into();
    }

    /// Whether the last write is still waiting for room.
    pub fn is_stalled(&self) -> bool {
        self.stall.is_some()
    }

    /// Ends when the client has closed the connection, unless it first sends something.
    pub async fn closed(&self) {
        if let Ok(1..) = self.stream.peek(&mut [0]).await {
            std::future::pending().await
        }
    }

    /// Asks the kernel itself, and judges only then. Tokio hears of room only once a third of the
    /// buffer is free, which takes a slow reader minutes, and a starved server hears late.
    #[cold]
    fn poll_stalled_write(&mut self, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            match rustix::io::write(&self.stream, bytes).map_err(io::Error::from) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => return Poll::Ready(written),
            }
            let stall = self.stall.get_or_insert_with(|| Stall {
                since: Instant::now(),
                retries: interval(RETRY_WRITE_EVERY),
            });
            if stall.since.elapsed() >= WRITE_TIMEOUT {
                // A plain close would leave the kernel waiting to send the rest.
                self.stream.set_zero_linger()?;
                return Poll::Ready(Err(ErrorKind::TimedOut.into()));
            }
            ready!(stall.retries.poll_tick(cx));
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.put_back.is_empty() {
            return Pin::new(&mut self.stream).poll_read(cx, buffer);
        }
        let length = self.put_back.len().min(buffer.remaining());
        buffer.put_slice(&self.put_back.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = match Pin::new(&mut self.stream).poll_write(cx, bytes) {
            Poll::Ready(written) => written,
            Poll::Pending => ready!(self.poll_stalled_write(cx, bytes)),
        };
        self.stall = None;
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
