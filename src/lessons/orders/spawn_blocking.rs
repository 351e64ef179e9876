//! The fix for a driver that cannot await: move the call to the blocking pool. That pool has a
//! size too, and behind it a queue.

use axum::Json;

use crate::lab::db::SyncDb;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Moves the synchronous call to the blocking pool (`await Task.Run(Sync)`).
#[utoipa::path(
    get,
    path = "/orders/spawn-blocking/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn offload_sync_driver(db: SyncDb, query: OrderQuery) -> OrderReply {
    let order = tokio::task::spawn_blocking(move || db.fetch_sync(query)).await??;
    Ok(Json(order))
}
