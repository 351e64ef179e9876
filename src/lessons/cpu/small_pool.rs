//! The fix for thrashing: no more threads than can make progress.

use axum::extract::State;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::Lab;

/// The same work under the same lock, on a small pool.
#[utoipa::path(
    get,
    path = "/cpu/small-pool",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn contend_on_the_pool(State(lab): State<Lab>, hash: Hash) -> HashReply {
    let hangs = lab.hangs.clone();
    lab.cpu_pool.run(&lab.executor, move || hash.compute_under_shared_lock(&hangs)).await??;
    Ok("done\n")
}
