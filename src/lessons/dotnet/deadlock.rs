//! Faulty on purpose: `.Result` under a `SynchronizationContext`. The query can only finish on
//! the very thread that blocks to wait for it, so no number of new threads helps.

use axum::{Extension, Json};

use crate::lab::db::Db;
use crate::lab::executor::ThreadPool;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};
use crate::lab::sync_context::SyncContext;

/// Faulty: blocks on work that needs the blocked thread (`.Result` under a SynchronizationContext).
#[utoipa::path(
    get,
    path = "/orders/deadlock/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_own_context(
    pool: Extension<ThreadPool>,
    context: SyncContext,
    db: Db,
    query: OrderQuery,
) -> OrderReply {
    let handle = async {
        let fetching = context.start(async move { db.fetch(query).await });
        let order = pool.result(fetching)?;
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
pub async fn continue_elsewhere(
    pool: Extension<ThreadPool>,
    context: SyncContext,
    db: Db,
    query: OrderQuery,
) -> OrderReply {
    let handle = async {
        let fetching = context.start_without_returning(async move { db.fetch(query).await });
        let order = pool.result(fetching)?;
        Ok(Json(order))
    };
    context.run(handle).await
}
