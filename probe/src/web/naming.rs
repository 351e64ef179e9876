//! Finds the route of a request.

use std::mem::swap;
use std::sync::atomic::Ordering::Relaxed;

use http::request::Parts;
use http::{Request, Response};

use super::grpc;
use crate::requests::{Outcome, RouteStats, Routes};

/// The label of requests that matched no route. A raw path would let clients invent labels.
pub(super) const UNMATCHED: &str = "unmatched";
/// A client chooses the name of an RPC. While this many are not known to exist, a new name
/// gets its label only after the server has answered it.
const MAX_UNKNOWN_RPCS: usize = 16;

pub(super) type RouteName = fn(&Parts) -> Option<&str>;

pub(super) enum Protocol {
    Http,
    HttpOrGrpc,
    /// An RPC whose name has not been seen before.
    NewRpc(Box<NewRpc>),
}

pub(super) struct NewRpc {
    routes: &'static Routes,
    name: String,
    has_label: bool,
}

#[inline]
pub(super) fn route_of<B>(
    request: &Request<B>,
    routes: &'static Routes,
) -> (&'static RouteStats, Protocol) {
    let template = axum_template(request);
    match template {
        // In an axum router, tonic has one such route for all the RPCs of a service.
        Some(template) if !template.ends_with("/{*rest}") => {
            (routes.named(template), Protocol::Http)
        }
        _ => match grpc::rpc_name(request) {
            Some(name) => rpc(name, routes),
            None => (routes.named(template.unwrap_or(UNMATCHED)), Protocol::Http),
        },
    }
}

#[cfg(feature = "axum")]
#[inline]
fn axum_template<B>(request: &Request<B>) -> Option<&str> {
    request.extensions().get().map(axum::extract::MatchedPath::as_str)
}

#[cfg(not(feature = "axum"))]
fn axum_template<B>(_: &Request<B>) -> Option<&str> {
    None
}

/// The route that the service's own `name` gives.
#[inline(never)]
pub(super) fn custom_route<B>(
    request: &mut Request<B>,
    name: RouteName,
    routes: &'static Routes,
) -> Option<(&'static RouteStats, Protocol)> {
    let mut parts = Request::new(()).into_parts().0;
    swap_head(request, &mut parts);
    let stats = name(&parts).map(|name| routes.named(name));
    swap_head(request, &mut parts);
    Some((stats?, Protocol::HttpOrGrpc))
}

/// A request lends its head only field by field.
fn swap_head<B>(request: &mut Request<B>, parts: &mut Parts) {
    swap(request.method_mut(), &mut parts.method);
    swap(request.uri_mut(), &mut parts.uri);
    swap(request.version_mut(), &mut parts.version);
    swap(request.headers_mut(), &mut parts.headers);
    swap(request.extensions_mut(), &mut parts.extensions);
}

fn rpc(name: &str, routes: &'static Routes) -> (&'static RouteStats, Protocol) {
    if let Some(known) = routes.get(name) {
        return (known, Protocol::HttpOrGrpc);
    }
    let one_more = |unknown| (unknown < MAX_UNKNOWN_RPCS).then_some(unknown + 1);
    let has_label = routes.unknown_rpcs.fetch_update(Relaxed, Relaxed, one_more).is_ok();
    let stats = routes.named(if has_label { name } else { UNMATCHED });
    (stats, Protocol::NewRpc(Box::new(NewRpc { routes, name: name.to_owned(), has_label })))
}

impl Protocol {
    /// The outcome of `response`, which also shows whether a new RPC exists.
    #[inline]
    pub fn answered<B>(&self, response: &Response<B>) -> Outcome {
        let by_status = || Outcome::of_http_status(response.status().as_u16());
        match self {
            Self::Http => return by_status(),
            Self::NewRpc(new) if grpc::comes_from_an_rpc(response) => {
                new.routes.unknown_rpcs.fetch_sub(new.has_label.into(), Relaxed);
                new.routes.named(&new.name);
            }
            Self::HttpOrGrpc | Self::NewRpc(_) => {}
        }
        grpc::outcome(response).unwrap_or_else(by_status)
    }
}
