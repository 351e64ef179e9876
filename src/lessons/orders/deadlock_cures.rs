//! The two cures for `deadlock.rs`, on the same single-threaded context.

use axum::Json;

use crate::lab::db::Db;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};
use crate::lab::sync_context::SyncContext;

/// Awaits, which leaves the context free to run the continuation.
#[utoipa::path(
    get,
    path = "/faults/deadlock/await/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn await_on_the_context(context: SyncContext, db: Db, query: OrderQuery) -> OrderReply {
    let handle = async {
        let fetching = context.start(async move { db.fetch(query).await });
        let order = fetching.await?;
        Ok(Json(order))
    };
    context.run(handle).await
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
pub async fn continue_elsewhere(context: SyncContext, db: Db, query: OrderQuery) -> OrderReply {
    let handle = async {
        let fetching = context.start_without_returning(async move { db.fetch(query).await });
        let order = futures::executor::block_on(fetching)?;
        Ok(Json(order))
    };
    context.run(handle).await
}
