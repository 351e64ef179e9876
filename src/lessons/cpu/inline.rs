//! Faulty on purpose: a worker that computes serves nobody else, just like one that sleeps. The
//! timeouts are the same, but this time the CPU is high.

use axum::response::IntoResponse;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::hasher::Hasher;

/// Faulty: computes on the worker.
#[utoipa::path(
    get,
    path = "/cpu/inline",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn hash_on_the_worker(hasher: Hasher, Hash(work): Hash) -> HashReply {
    hasher.hash(work)?;
    Ok("done\n".into_response())
}
