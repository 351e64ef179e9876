//! Faulty on purpose: the query can only finish on the very thread that blocks to wait for it.
//! The backend answers, and nobody is ever there to take the answer.

use axum::Json;
use axum::extract::State;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;
use crate::lessons::sync_context::SyncContext;

/// Faulty: blocks on work that needs the blocked thread (`.Result` under a SynchronizationContext).
#[utoipa::path(
    get,
    path = "/orders/deadlock/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_own_context(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    SyncContext::run(|context| async move {
        let backend = lab.backend.clone();
        let fetching = context.start(async move { Order::fetch(&backend, query).await });
        let order = lab.executor.block_on(fetching)??;
        Ok(Json(order))
    })
    .await
}
