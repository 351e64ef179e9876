//! The fix for overload: a bulkhead in front of the blocking pool. Whoever gets in is served on
//! time, and the rest hear "no" at once and not after a timeout.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;

struct Limited {
    lab: Lab,
    bulkhead: Bulkhead,
}

pub fn routes(lab: &Lab, size: usize) -> OpenApiRouter<Lab> {
    let state =
        Limited { lab: lab.clone(), bulkhead: Bulkhead::new("calls in the bulkhead", size) };
    OpenApiRouter::new().routes(routes!(offload_behind_bulkhead)).with_state(Arc::new(state))
}

/// Offloads behind a bounded bulkhead; 503 with `Retry-After` when it is full.
#[utoipa::path(
    get,
    path = "/orders/limited/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
async fn offload_behind_bulkhead(state: State<Arc<Limited>>, query: OrderQuery) -> OrderReply {
    let permit = state.bulkhead.enter()?;
    let backend = state.lab.backend.clone();
    let call = move || {
        // The permit goes with the call, which runs on even if the client leaves.
        let _permit = permit;
        Order::fetch_sync(&backend, query)
    };
    let order = state.lab.executor.offload(call).await??;
    Ok(Json(order))
}
