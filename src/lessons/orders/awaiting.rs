//! The fix: await the query. While it waits, the worker serves other requests.

use axum::Json;

use crate::lab::db::Db;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Awaits the query (`await`).
#[utoipa::path(
    get,
    path = "/orders/async/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn await_query(db: Db, query: OrderQuery) -> OrderReply {
    let order = db.fetch(query).await?;
    Ok(Json(order))
}
