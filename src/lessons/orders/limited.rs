//! The fix for overload: a bulkhead in front of the blocking pool. Whoever gets in is served on
//! time, and the rest hear "no" at once and not after a timeout.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;

/// Offloads behind a bounded bulkhead; 503 with `Retry-After` when it is full.
#[utoipa::path(
    get,
    path = "/orders/limited/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn offload_behind_bulkhead(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let place = lab.bulkhead.enter()?;
    let backend = lab.backend.clone();
    let call = move || {
        // The place goes with the call, which runs on even if the client leaves.
        let _place = place;
        Order::fetch_sync(&backend, query)
    };
    let order = lab.executor.offload(call).await??;
    Ok(Json(order))
}
