//! A fix that lets the call borrow from the handler: Tokio hands this worker's queue to a thread
//! of the blocking pool, and only then does this thread block.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;

/// Hands the worker's queue over, then blocks.
#[utoipa::path(
    get,
    path = "/orders/block-in-place/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "the worker's queue is handed over")]
pub async fn block_in_place(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let order = tokio::task::block_in_place(|| Order::fetch_sync(&lab.backend, query))?;
    Ok(Json(order))
}
