//! The fix: await the query. While it waits, the worker serves other requests.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;

/// Awaits the query (`await`).
#[utoipa::path(
    get,
    path = "/orders/async/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn await_query(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let order = Order::fetch(&lab.backend, query).await?;
    Ok(Json(order))
}
