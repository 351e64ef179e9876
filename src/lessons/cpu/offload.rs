//! The fix: a few threads do the computing, the workers stay free, and the excess is refused.

use axum::extract::State;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::Lab;

/// Computes on a small pool; 503 with `Retry-After` when its queue is full.
#[utoipa::path(
    get,
    path = "/cpu/offload",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn hash_on_the_pool(State(lab): State<Lab>, hash: Hash) -> HashReply {
    let hangs = lab.hangs.clone();
    lab.cpu_pool.run(&lab.executor, move || hash.compute(&hangs)).await??;
    Ok("done\n")
}
