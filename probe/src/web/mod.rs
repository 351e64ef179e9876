//! The layer, for tower and for actix-web: names HTTP requests, and judges their responses.

#[cfg(feature = "actix-web")]
mod actix;
mod body;
mod grpc;
mod layer;
mod naming;
#[cfg(test)]
mod tests;

pub use body::{RouteBody, SameBodies, WrappedBodies};
pub use layer::{ProbeLayer, ProbeService, ResponseFuture};
