//! Faulty on purpose: a password hash in the handler. Nothing sleeps, but a poll that computes for
//! a fifth of a second holds its worker just as a sleep would.

use std::sync::LazyLock;

use axum::Json;
use axum::extract::State;

use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;
use crate::lab::computation::Hash;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses};

static HASHERS: LazyLock<Bulkhead> = LazyLock::new(|| Bulkhead::new("hashes at once", 2));

/// Faulty: hashes on its worker for `latency` of CPU time.
#[utoipa::path(
    get,
    path = "/faults/hash/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hash_on_worker(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    Hash(query.latency).compute(&lab.hangs)?;
    Ok(Json(Order::with_id(query.id)))
}

/// Hashes on the blocking pool, two at a time; 503 with `Retry-After` for the rest.
#[utoipa::path(
    get,
    path = "/faults/hash/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hash_offloaded(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let (permit, hangs) = (HASHERS.enter()?, lab.hangs.clone());
    let hash = move || {
        let _permit = permit;
        Hash(query.latency).compute(&hangs)
    };
    lab.executor.offload(hash).await??;
    Ok(Json(Order::with_id(query.id)))
}
