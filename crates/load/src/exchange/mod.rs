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
use crate::failure::Broken;
use crate::request::Request;

const MAX_TRAILERS: usize = 128;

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
    let mut head = loop {
        let head = input.parse(|bytes| Head::parse(bytes, request)).await;
        let head = head.ok_or_else(|| other_protocol(input.unused()))?;
        if !head.is_interim() {
            break head;
        }
    };
    if !request.head_only {
        read_body(&mut input, head.framing, on_data).await.ok_or(Broken::InBody)?;
    }
    head.keeps_alive &= input.unused().is_empty();
    Ok(head)
}

/// An idle stream has nothing to say, unless it is that the server has closed it.
pub fn is_still_open(stream: &mut (impl AsyncRead + Unpin)) -> bool {
    Input::new(stream).read_more().now_or_never().is_none()
}

/// What a server speaks that began its reply with these bytes.
fn other_protocol(reply: &[u8]) -> Broken {
    match reply {
        // A SETTINGS or GOAWAY frame of stream 0.
        [0, _, _, 4 | 7, _, 0, 0, 0, 0, ..] => Broken::SpeaksHttp2,
        // An alert or a handshake.
        [21 | 22, 3, ..] => Broken::SpeaksTls,
        _ => Broken::NotHttp,
    }
}

async fn read_body(
    input: &mut Input<'_, impl AsyncRead + Unpin>,
    framing: Framing,
    on_data: &mut impl FnMut(&[u8]),
) -> Option<()> {
    match framing {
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
    Some(())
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
    match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; MAX_TRAILERS]).ok()? {
        Complete((length, _)) => Some(Complete((length, ()))),
        Partial => Some(Partial),
    }
}
