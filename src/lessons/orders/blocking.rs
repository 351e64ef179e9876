//! Faulty on purpose: sync over async. The worker sleeps until the query is done, so the server
//! can have no more queries in progress than it has workers.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;

/// Faulty: blocks its worker on the asynchronous query (`.Result`).
#[utoipa::path(
    get,
    path = "/orders/blocking/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_on_query(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let order = lab.executor.block_on(Order::fetch(&lab.backend, query))??;
    Ok(Json(order))
}
