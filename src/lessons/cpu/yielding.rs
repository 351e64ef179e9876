//! Faulty on purpose: async does not make work faster. Yielding lets the health check through,
//! but now every request shares the same core, and they all finish late.

use std::time::Duration;

use axum::response::IntoResponse;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::hasher::Hasher;

/// Faulty: computes on the worker, and yields every millisecond.
#[utoipa::path(
    get,
    path = "/cpu/yielding",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn hash_and_yield(hasher: Hasher, Hash(work): Hash) -> HashReply {
    for _ in 0..work.as_micros().div_ceil(1000) {
        hasher.hash(Duration::from_millis(1))?;
        tokio::task::yield_now().await;
    }
    Ok("done\n".into_response())
}
