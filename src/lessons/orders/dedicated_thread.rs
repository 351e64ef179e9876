//! A fix for rare, long calls: a thread of their own, which no pool will miss. A thread for every
//! request does not scale, so their number is capped.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;
use crate::lessons::dedicated_threads;

/// Gives the synchronous call its own thread (`LongRunning`).
#[utoipa::path(
    get,
    path = "/orders/dedicated-thread/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on a thread of its own")]
pub async fn use_own_thread(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let backend = lab.backend.clone();
    let order = dedicated_threads::run(move || Order::fetch_sync(&backend, query)).await??;
    Ok(Json(order))
}
