//! The two cures for `orders/deadlock.rs`, on the same single-threaded context.

use axum::Json;
use axum::extract::State;

use super::orders::{Order, OrderQuery, OrderReply, OrderResponses};
use super::sync_context::SyncContext;
use crate::lab::Lab;

/// Awaits, which leaves the context free to run the continuation.
#[utoipa::path(
    get,
    path = "/faults/deadlock/await/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn await_on_the_context(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    SyncContext::run(|context| async move {
        let fetching = context.start(async move { Order::fetch(&lab.backend, query).await });
        Ok(Json(fetching.await?))
    })
    .await
}

/// Lets the continuation run elsewhere (`ConfigureAwait(false)`). The deadlock is gone, but the
/// worker still blocks, so under load this starves as `blocking` does.
#[utoipa::path(
    get,
    path = "/faults/deadlock/elsewhere/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "it cures the deadlock, not the blocking")]
pub async fn continue_elsewhere(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    SyncContext::run(|context| async move {
        let backend = lab.backend.clone();
        let fetching =
            context.start_without_returning(async move { Order::fetch(&backend, query).await });
        let order = lab.executor.block_on(fetching)??;
        Ok(Json(order))
    })
    .await
}
