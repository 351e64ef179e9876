//! Faulty on purpose: thrashing. Only one thread can hold the lock, so each further thread adds
//! a stack and a context switch for each turn, and delays the requests that were nearly done.

use axum::extract::State;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::Lab;
use crate::lessons::dedicated_threads;

/// Faulty: a thread for each request, all contending for one lock.
#[utoipa::path(
    get,
    path = "/cpu/thread-per-request",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn contend_on_own_thread(State(lab): State<Lab>, hash: Hash) -> HashReply {
    let hangs = lab.hangs.clone();
    dedicated_threads::run(move || hash.compute_under_shared_lock(&hangs)).await??;
    Ok("done\n")
}
