//! Faulty on purpose: the query can only finish on the very thread that blocks to wait for it.
//! The backend answers, and nobody is ever there to take the answer.

use axum::Json;

use crate::lab::db::Db;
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
pub async fn block_own_context(context: SyncContext, db: Db, query: OrderQuery) -> OrderReply {
    let handle = async {
        let fetching = context.start(async move { db.fetch(query).await });
        let order = futures::executor::block_on(fetching)?;
        Ok(Json(order))
    };
    context.run(handle).await
}
