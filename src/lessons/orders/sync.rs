//! Faulty on purpose: a synchronous driver in an async handler. Nothing on the line says "block",
//! yet the worker sleeps just the same.

use axum::Json;

use crate::lab::db::SyncDb;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Faulty: calls a synchronous driver on its worker (`Thread.Sleep`, sync I/O).
#[utoipa::path(
    get,
    path = "/orders/sync/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn call_sync_driver(db: SyncDb, query: OrderQuery) -> OrderReply {
    let order = db.fetch_sync(query)?;
    Ok(Json(order))
}
