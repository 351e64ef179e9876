//! The fix: a few threads do the computing, the workers stay free, and the excess is refused.
//! Plain `spawn_blocking` would start 512 threads, to fight over the same few cores.

use std::sync::Arc;

use axum::Extension;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use tokio::sync::Semaphore;

use super::work::{CpuThreads, Hash, HashParams, HashReply, HashResponses};
use crate::lab::hasher::Hasher;

/// Computes on a small pool; 503 with `Retry-After` when its queue is full.
#[utoipa::path(
    get,
    path = "/cpu/offload",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn hash_on_the_pool(
    Extension(queue): Extension<Arc<Semaphore>>,
    Extension(CpuThreads(threads)): Extension<CpuThreads>,
    hasher: Hasher,
    Hash(work): Hash,
) -> HashReply {
    let Ok(place) = queue.try_acquire_owned() else {
        return Ok((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "1")]).into_response());
    };
    // Waiting here, and not in the blocking pool's queue, drops the work if its client leaves.
    let thread = threads.acquire_owned().await?;
    let call = move || {
        let _held = (place, thread);
        hasher.hash(work)
    };
    tokio::task::spawn_blocking(call).await??;
    Ok("done\n".into_response())
}
