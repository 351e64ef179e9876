//! The fix: a few threads do the computing, the workers stay free, and the excess is refused.

use std::sync::Arc;

use axum::extract::State;

use super::pool::CpuPool;
use super::work::{Hash, HashParams, HashReply, HashResponses};

/// Computes on a small pool; 503 with `Retry-After` when its queue is full.
#[utoipa::path(
    get,
    path = "/cpu/offload",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn hash_on_the_pool(pool: State<Arc<CpuPool>>, hash: Hash) -> HashReply {
    pool.run(move |hangs| hash.compute(hangs)).await??;
    Ok("done\n")
}
