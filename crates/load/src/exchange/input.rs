//! The bytes of a reply that have come and are not yet used. `None` means that it is broken.

use std::future::poll_fn;
use std::io::ErrorKind;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Poll, ready};

use httparse::Status;
use tokio::io::{AsyncRead, ReadBuf};

const READ_BYTES: usize = 32 * 1024;
/// Of a reply's head, or of anything else that cannot be passed on in parts.
pub const MAX_PENDING_BYTES: usize = 256 * 1024;

/// What a parser found at the start of some bytes, and how many of them that took.
pub type Parsed<T> = Option<Status<(usize, T)>>;

pub struct Input<'a, S> {
    stream: &'a mut S,
    bytes: Vec<u8>,
    used: usize,
}

impl<'a, S: AsyncRead + Unpin> Input<'a, S> {
    pub fn new(stream: &'a mut S) -> Self {
        Self { stream, bytes: Vec::new(), used: 0 }
    }

    pub fn unused(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    /// Reads until `parser` has what it needs.
    pub async fn parse<T>(&mut self, parser: impl Fn(&[u8]) -> Parsed<T>) -> Option<T> {
        loop {
            if let Status::Complete((length, found)) = parser(self.unused())? {
                self.used += length;
                return Some(found);
            }
            self.read_more().await?.then_some(())?;
        }
    }

    pub async fn pass_on(&mut self, mut length: u64, to: &mut impl FnMut(&[u8])) -> Option<()> {
        loop {
            length -= self.pass_on_some(length, to);
            if length == 0 {
                return Some(());
            }
            self.read_more().await?.then_some(())?;
        }
    }

    /// Until the stream ends.
    pub async fn pass_on_all(&mut self, to: &mut impl FnMut(&[u8])) -> Option<()> {
        loop {
            self.pass_on_some(u64::MAX, to);
            if !self.read_more().await? {
                return Some(());
            }
        }
    }

    fn pass_on_some(&mut self, most: u64, to: &mut impl FnMut(&[u8])) -> u64 {
        let unused = self.unused();
        let length = most.min(unused.len() as u64);
        to(&unused[..length as usize]);
        self.used += length as usize;
        length
    }

    /// False at the end of the stream. It reads through the stack, so that no memory is set aside
    /// while nothing has come.
    pub async fn read_more(&mut self) -> Option<bool> {
        self.bytes.drain(..std::mem::take(&mut self.used));
        if self.bytes.len() > MAX_PENDING_BYTES {
            return None;
        }
        poll_fn(|context| {
            let mut room = [MaybeUninit::uninit(); READ_BYTES];
            let mut read = ReadBuf::uninit(&mut room);
            match ready!(Pin::new(&mut *self.stream).poll_read(context, &mut read)) {
                // Many TLS servers close without saying so.
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => Poll::Ready(None),
                _ => {
                    self.bytes.extend_from_slice(read.filled());
                    Poll::Ready(Some(!read.filled().is_empty()))
                }
            }
        })
        .await
    }
}
