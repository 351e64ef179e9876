//! What the driver needs of a reply's status line and headers.

use std::mem::MaybeUninit;
use std::time::Duration;

use http::{Method, StatusCode, Uri};
use httparse::Status::{Complete, Partial};
use httparse::{Header, ParserConfig, Response};
use starvelab_common::headers::retry_after;

use super::input::Parsed;
use crate::request::Request;

/// A reply with more headers than this needs room on the heap.
const USUAL_HEADERS: usize = 128;

#[derive(Debug)]
pub struct Head {
    pub status: StatusCode,
    /// Boxed, or every request in flight would carry room for it.
    pub location: Option<Box<Uri>>,
    pub retry_after: Option<Duration>,
    /// A hash of `Content-Type` without its parameters.
    pub(crate) media_type: u64,
    /// Whether the stream can take another request.
    pub keeps_alive: bool,
    pub(super) framing: Framing,
}

/// How the end of the body is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

impl Head {
    pub(super) fn parse(bytes: &[u8], request: &Request) -> Parsed<Self> {
        Self::parse_in(&mut [MaybeUninit::uninit(); USUAL_HEADERS], bytes, request)
    }

    fn parse_in<'a>(
        room: &mut [MaybeUninit<Header<'a>>],
        bytes: &'a [u8],
        request: &Request,
    ) -> Parsed<Self> {
        let more_room = 8 * room.len();
        let mut reply = Response::new(&mut []);
        // Oddities that curl and browsers accept.
        let parsed = ParserConfig::default()
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .parse_response_with_uninit_headers(&mut reply, bytes, room);
        if parsed == Err(httparse::Error::TooManyHeaders) {
            return Self::parse_in(&mut vec![MaybeUninit::uninit(); more_room], bytes, request);
        }
        let Complete(length) = parsed.ok()? else {
            return Some(Partial);
        };
        let (status, headers) = (StatusCode::from_u16(reply.code?).ok()?, &*reply.headers);

        let is_a_tunnel = status == StatusCode::SWITCHING_PROTOCOLS
            || (request.method == Method::CONNECT && status.is_success());
        let has_no_body = is_a_tunnel
            || request.method == Method::HEAD
            || matches!(status.as_u16(), 100..200 | 204 | 304);
        let framing = if has_no_body { Framing::Length(0) } else { framing(headers)? };

        let says =
            |option| items(headers, "connection").any(|one| one.eq_ignore_ascii_case(option));
        let server_closes = says(b"close") || (reply.version == Some(0) && !says(b"keep-alive"));
        let closes = server_closes || request.closes || request.head_only || is_a_tunnel;
        let head = Self {
            status,
            location: values(headers, "location")
                .find_map(|uri| Some(Box::new(uri.try_into().ok()?))),
            retry_after: values(headers, "retry-after").find_map(retry_after),
            media_type: media_type(headers),
            keeps_alive: !closes && framing != Framing::UntilClose,
            framing,
        };
        Some(Complete((length, head)))
    }

    /// Whether the body has no stated length, and so may be a stream.
    pub fn is_open_ended(&self) -> bool {
        !matches!(self.framing, Framing::Length(_))
    }

    /// Such as 103 Early Hints, which another head follows.
    pub(super) fn is_interim(&self) -> bool {
        self.status.is_informational() && self.status != StatusCode::SWITCHING_PROTOCOLS
    }
}

/// By RFC 9112, section 6.3. `None` if the reply gives no one length.
fn framing(headers: &[Header]) -> Option<Framing> {
    match items(headers, "transfer-encoding").last() {
        Some(coding) if coding.eq_ignore_ascii_case(b"chunked") => return Some(Framing::Chunked),
        Some(_) => return Some(Framing::UntilClose),
        None => {}
    }
    let mut lengths = items(headers, "content-length");
    let Some(length) = lengths.next() else {
        return Some(Framing::UntilClose);
    };
    let length = Some(length).filter(|first| lengths.all(|other| other == *first))?;
    str::from_utf8(length).ok()?.parse().ok().map(Framing::Length)
}

fn media_type(headers: &[Header]) -> u64 {
    let value = values(headers, "content-type").next().unwrap_or_default();
    let name = value.iter().take_while(|byte| !b"; ".contains(byte));
    name.fold(0, |hash, byte| hash.rotate_left(5) ^ u64::from(byte.to_ascii_lowercase()))
}

fn values<'a>(headers: &'a [Header], name: &str) -> impl Iterator<Item = &'a [u8]> {
    let named = headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    named.map(|header| header.value)
}

/// Of a header that is a list, on one line or several.
fn items<'a>(headers: &'a [Header], name: &str) -> impl Iterator<Item = &'a [u8]> {
    values(headers, name).flat_map(|list| list.split(|byte| *byte == b',')).map(<[u8]>::trim_ascii)
}
