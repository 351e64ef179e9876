//! One HTTP/1.1 request and its reply, on a stream that is already open.
//!
//! hyper's client keeps about 20 KB of buffers and channels for each connection, and against a
//! starved server every request has a connection of its own. ureq's protocol engine does no I/O
//! and owns no buffer, so here a request that waits holds none.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Poll, ready};

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::{CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING};
use http::{Request, response};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use ureq_proto::BodyMode;
use ureq_proto::client::state::{RecvBody, RecvResponse};
use ureq_proto::client::{Call, RecvBodyResult, RecvResponseResult, SendRequestResult};

const READ_BYTES: usize = 32 * 1024;
/// Of a reply's head, or of anything else that cannot be passed on in parts.
const MAX_PENDING_BYTES: usize = 256 * 1024;

#[derive(Debug, PartialEq)]
pub enum Broken {
    /// HTTP does not allow the request, so nothing was sent.
    BadRequest,
    BeforeReply,
    InReply,
}

pub struct Reply {
    pub head: response::Parts,
    /// Whether the stream can take another request.
    pub keeps_alive: bool,
}

pub async fn exchange(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    request: Request<Bytes>,
    on_data: &mut impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Result<Reply, Broken> {
    let (bytes, mut call) = encode(request).ok_or(Broken::BadRequest)?;
    // A server that stops reading may still have answered, as with a 413.
    if stream.write_all(&bytes).await.is_ok() {
        stream.flush().await.ok();
    }
    drop(bytes);

    let mut input = Vec::new();
    if !matches!(read_more(stream, &mut input).await, Ok(1..)) {
        return Err(Broken::BeforeReply);
    }
    let head = read_head(stream, &mut input, &mut call).await.ok_or(Broken::InReply)?;
    let must_close = match call.proceed().ok_or(Broken::InReply)? {
        RecvResponseResult::Cleanup(call) => call.must_close_connection(),
        RecvResponseResult::Redirect(call) => call.must_close_connection(),
        RecvResponseResult::RecvBody(mut call) => {
            read_body(stream, &mut input, &mut call, on_data).await.ok_or(Broken::InReply)?;
            match call.proceed() {
                Some(RecvBodyResult::Cleanup(call)) => call.must_close_connection(),
                Some(RecvBodyResult::Redirect(call)) => call.must_close_connection(),
                None => true,
            }
        }
    };
    Ok(Reply { head, keeps_alive: !must_close && input.is_empty() })
}

/// An idle stream has nothing to say, unless it is that the server has closed it.
pub fn is_still_open(stream: &mut (impl AsyncRead + Unpin)) -> bool {
    read_more(stream, &mut Vec::new()).now_or_never().is_none()
}

/// The whole request in one buffer, and the call that then waits for its reply.
fn encode(request: Request<Bytes>) -> Option<(Vec<u8>, Call<RecvResponse>)> {
    let (mut head, body) = request.into_parts();
    for framing in [CONTENT_LENGTH, TRANSFER_ENCODING, EXPECT] {
        head.headers.remove(framing);
    }
    if !body.is_empty() || ["POST", "PUT", "PATCH"].contains(&head.method.as_str()) {
        head.headers.insert(CONTENT_LENGTH, body.len().into());
    }
    let target = head.uri.path_and_query()?.as_str().len();
    let headers =
        head.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len());
    let mut bytes = vec![
        0;
        head.method.as_str().len()
            + target
            + "  HTTP/1.1\r\n\r\n".len()
            + headers.sum::<usize>()
    ];

    let mut call = Call::new(Request::from_parts(head, ())).ok()?;
    call.allow_non_standard_methods(true);
    call.force_send_body();
    let mut call = call.proceed();
    let written = call.write(&mut bytes).ok()?;
    bytes.truncate(written);
    bytes.extend_from_slice(&body);
    match call.proceed().ok()?? {
        SendRequestResult::RecvResponse(call) => Some((bytes, call)),
        SendRequestResult::SendBody(mut call) => {
            call.consume_direct_write(body.len()).ok()?;
            Some((bytes, call.proceed()?))
        }
        SendRequestResult::Await100(_) => None,
    }
}

async fn read_head(
    stream: &mut (impl AsyncRead + Unpin),
    input: &mut Vec<u8>,
    call: &mut Call<RecvResponse>,
) -> Option<response::Parts> {
    loop {
        let (used, head) = call.try_response(input, false).ok()?;
        input.drain(..used);
        match head {
            Some(head) => return Some(head.into_parts().0),
            None if used == 0 && read_more(stream, input).await.ok()? == 0 => return None,
            None => {}
        }
    }
}

async fn read_body(
    stream: &mut (impl AsyncRead + Unpin),
    input: &mut Vec<u8>,
    call: &mut Call<RecvBody>,
    on_data: &mut impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Option<()> {
    let ends_at_close = call.body_mode() == BodyMode::CloseDelimited;
    while ends_at_close || !call.can_proceed() {
        let mut data = vec![0; input.len()];
        let (used, decoded) = call.read(input, &mut data).ok()?;
        input.drain(..used);
        if decoded > 0 && on_data(&data[..decoded]).is_break() {
            break;
        }
        if used == 0 && read_more(stream, input).await.ok()? == 0 {
            return ends_at_close.then_some(());
        }
    }
    Some(())
}

/// Reads through the stack, so that no memory is set aside while nothing has come.
async fn read_more(
    stream: &mut (impl AsyncRead + Unpin),
    input: &mut Vec<u8>,
) -> io::Result<usize> {
    if input.len() > MAX_PENDING_BYTES {
        return Err(ErrorKind::InvalidData.into());
    }
    poll_fn(|cx| {
        let mut space = [MaybeUninit::uninit(); READ_BYTES];
        let mut read = ReadBuf::uninit(&mut space);
        match ready!(Pin::new(&mut *stream).poll_read(cx, &mut read)) {
            // Many TLS servers close without saying so.
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => Poll::Ready(Err(error)),
            _ => {
                input.extend_from_slice(read.filled());
                Poll::Ready(Ok(read.filled().len()))
            }
        }
    })
    .await
}

#[cfg(test)]
mod tests;
