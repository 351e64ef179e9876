//! Faulty on purpose: sync over async. The worker sleeps until the query is done, so the server
//! can have no more queries in progress than it has workers.

use axum::Json;

use crate::lab::db::Db;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Faulty: blocks its worker on the asynchronous query (`.Result`).
#[utoipa::path(
    get,
    path = "/orders/blocking/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_on_query(db: Db, query: OrderQuery) -> OrderReply {
    let order = futures::executor::block_on(db.fetch(query))?;
    Ok(Json(order))
}
