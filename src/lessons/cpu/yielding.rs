//! Faulty on purpose: async does not make work faster. Yielding lets the health check through,
//! but now every request shares the same core, and they all finish late.

use std::time::{Duration, Instant};

use axum::extract::State;

use super::work::{Hash, HashParams, HashReply, HashResponses};
use crate::lab::Lab;

/// Faulty: computes on the worker, and yields every millisecond.
#[utoipa::path(
    get,
    path = "/cpu/yielding",
    tag = "cpu",
    params(HashParams),
    responses(HashResponses)
)]
pub async fn hash_and_yield(State(lab): State<Lab>, hash: Hash) -> HashReply {
    let began = Instant::now();
    for part in hash.in_parts(Duration::from_millis(1)) {
        lab.hangs.check(began)?;
        part.compute(&lab.hangs)?;
        tokio::task::yield_now().await;
    }
    Ok("done\n")
}
