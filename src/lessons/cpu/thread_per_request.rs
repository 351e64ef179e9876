//! Faulty on purpose: thrashing. Only one thread can hold the lock, so each further thread adds
//! a stack and a context switch for each turn, and delays the requests that were nearly done.

use axum::response::IntoResponse;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::hasher::Hasher;

/// Faulty: a thread for each request, all contending for one lock.
#[utoipa::path(
    get,
    path = "/cpu/thread-per-request",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn contend_on_own_thread(hasher: Hasher, Hash(work): Hash) -> HashReply {
    let (answer, answered) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().name("dedicated".into()).spawn(move || {
        answer.send(hasher.hash_under_shared_lock(work)).ok();
    })?;
    answered.await??;
    Ok("done\n".into_response())
}
