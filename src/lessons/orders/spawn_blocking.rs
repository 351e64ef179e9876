//! The fix for a driver that cannot await: move the call to the blocking pool. That pool has a
//! size too, and behind it a queue.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;

/// Moves the synchronous call to the blocking pool (`await Task.Run(Sync)`).
#[utoipa::path(
    get,
    path = "/orders/spawn-blocking/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn offload_sync_driver(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let backend = lab.backend.clone();
    let order = lab.executor.offload(move || Order::fetch_sync(&backend, query)).await??;
    Ok(Json(order))
}
