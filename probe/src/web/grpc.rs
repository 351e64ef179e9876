//! gRPC, where the path is the name of the RPC, and the outcome is in a header.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request, Response};

use crate::requests::Outcome;

const MAX_NAME: usize = 200;

/// Such as `/shop.Orders/Get`.
pub(super) fn rpc_name<B>(request: &Request<B>) -> Option<&str> {
    let path = is_grpc(request.headers()).then(|| request.uri().path())?;
    let is_name = |part: &str| {
        !part.is_empty() && part.bytes().all(|c| c.is_ascii_alphanumeric() || b"._".contains(&c))
    };
    let (service, method) = path.strip_prefix('/')?.split_once('/')?;
    (path.len() <= MAX_NAME && is_name(service) && is_name(method)).then_some(path)
}

/// A call that fails before its first message has its status among the headers.
fn status<B>(response: &Response<B>) -> Option<&[u8]> {
    Some(response.headers().get("grpc-status")?.as_bytes())
}

/// A fallback route, or a check of credentials, answers any name.
pub(super) fn comes_from_an_rpc<B>(response: &Response<B>) -> bool {
    match status(response) {
        // Permission denied, unimplemented, unauthenticated.
        Some(status) => !matches!(status, b"7" | b"12" | b"16"),
        None => response.status().is_success() && is_grpc(response.headers()),
    }
}

fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

pub(super) fn outcome<B>(response: &Response<B>) -> Option<Outcome> {
    Some(match status(response)? {
        b"0" => Outcome::Ok,
        // Unknown, deadline exceeded, internal, unavailable, data loss.
        b"2" | b"4" | b"13" | b"14" | b"15" => Outcome::ServerError,
        _ => Outcome::ClientError,
    })
}
