//! Faulty on purpose: a synchronous driver in an async handler. Nothing on the line says "block",
//! yet the worker sleeps just the same.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;

/// Faulty: calls a synchronous driver on its worker (`Thread.Sleep`, sync I/O).
#[utoipa::path(
    get,
    path = "/orders/sync/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn call_sync_driver(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let order = Order::fetch_sync(&lab.backend, query)?;
    Ok(Json(order))
}
