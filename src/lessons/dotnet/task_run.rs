//! `Task.Run` looks like `spawn_blocking`, but its thread comes from the pool that serves the
//! requests, so that pool starves just as it does without it.

use axum::{Extension, Json};

use crate::lab::db::SyncDb;
use crate::lab::executor::ThreadPool;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Moves the synchronous call to another thread of the pool (`await Task.Run(Sync)`).
#[utoipa::path(
    get,
    path = "/orders/spawn-blocking/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on another thread")]
pub async fn offload_sync_driver(
    pool: Extension<ThreadPool>,
    db: SyncDb,
    query: OrderQuery,
) -> OrderReply {
    // C#: var order = await Task.Run(() => db.Fetch(query));
    let order = pool.run(move || db.fetch_sync(query)).await?;
    Ok(Json(order))
}
