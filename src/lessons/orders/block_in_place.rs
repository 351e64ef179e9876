//! A fix that lets the call borrow from the handler: Tokio hands this worker's queue to a thread
//! of the blocking pool, and only then does this thread block.

use axum::Json;

use crate::lab::db::SyncDb;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Hands the worker's queue over, then blocks.
#[utoipa::path(
    get,
    path = "/orders/block-in-place/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "the worker's queue is handed over")]
pub async fn block_in_place(db: SyncDb, query: OrderQuery) -> OrderReply {
    let order = tokio::task::block_in_place(|| db.fetch_sync(query))?;
    Ok(Json(order))
}
