//! The fix for thrashing: no more threads than can make progress.

use std::sync::Arc;

use axum::extract::State;

use super::pool::CpuPool;
use super::work::{Hash, HashParams, HashReply, HashResponses};

/// The same work under the same lock, on a small pool.
#[utoipa::path(
    get,
    path = "/cpu/small-pool",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn contend_on_the_pool(pool: State<Arc<CpuPool>>, hash: Hash) -> HashReply {
    pool.run(move |hangs| hash.compute_under_shared_lock(hangs)).await??;
    Ok("done\n")
}
