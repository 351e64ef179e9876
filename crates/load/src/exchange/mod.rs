//! One HTTP/1.1 request and its reply, on a stream that is already open.
//!
//! hyper's client keeps about 20 KB of buffers and channels for each connection, and against a
//! starved server every request has a connection of its own. This uses only hyper's parser,
//! httparse, so a request that waits holds no buffer, and a reply costs no map of headers.

mod head;
mod input;
#[cfg(test)]
mod tests;

use futures_util::FutureExt;
use httparse::Status::{Complete, Partial};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use self::head::Framing;
pub use self::head::Head;
use self::input::{Input, Parsed};
use super::Request;

const MAX_HEADERS: usize = 128;

/// The connection ended, or what came on it was not HTTP.
#[derive(Debug, PartialEq)]
pub enum Broken {
    BeforeReply,
    InReply,
}

/// Sends `request`, and passes the reply's body to `on_data` as it comes.
pub async fn exchange(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    request: &Request,
    on_data: &mut impl FnMut(&[u8]),
) -> Result<Head, Broken> {
    // A server that stops reading may still have answered, as with a 413.
    if stream.write_all(&request.bytes).await.is_ok() {
        stream.flush().await.ok();
    }
    let mut input = Input::new(stream);
    if input.read_more().await != Some(true) {
        return Err(Broken::BeforeReply);
    }
    read_reply(&mut input, request, on_data).await.ok_or(Broken::InReply)
}

/// An idle stream has nothing to say, unless it is that the server has closed it.
pub fn is_still_open(stream: &mut (impl AsyncRead + Unpin)) -> bool {
    Input::new(stream).read_more().now_or_never().is_none()
}

async fn read_reply(
    input: &mut Input<'_, impl AsyncRead + Unpin>,
    request: &Request,
    on_data: &mut impl FnMut(&[u8]),
) -> Option<Head> {
    let mut head = loop {
        let head = input.parse(|bytes| Head::parse(bytes, request)).await?;
        if !head.is_interim() {
            break head;
        }
    };
    match head.framing {
        Framing::Length(length) => input.pass_on(length, on_data).await?,
        Framing::UntilClose => input.pass_on_all(on_data).await?,
        Framing::Chunked => {
            while let length @ 1.. = input.parse(chunk_size).await? {
                input.pass_on(length, on_data).await?;
                input.parse(end_of_chunk).await?;
            }
            input.parse(trailers).await?;
        }
    }
    head.keeps_alive &= input.is_empty();
    Some(head)
}

fn chunk_size(bytes: &[u8]) -> Parsed<u64> {
    httparse::parse_chunk_size(bytes).ok()
}

fn end_of_chunk(bytes: &[u8]) -> Parsed<()> {
    match bytes {
        [b'\r', b'\n', ..] => Some(Complete((2, ()))),
        [] | [b'\r'] => Some(Partial),
        _ => None,
    }
}

fn trailers(bytes: &[u8]) -> Parsed<()> {
    match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; MAX_HEADERS]).ok()? {
        Complete((length, _)) => Some(Complete((length, ()))),
        Partial => Some(Partial),
    }
}
