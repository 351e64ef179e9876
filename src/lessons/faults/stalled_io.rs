//! Faulty on purpose: a background task blocks on an idle server. The worker that its timer woke
//! was the one that polled the sockets, and nothing tells the parked ones to take over.

use std::time::Duration;

use axum::Json;

use crate::lab::db::SyncDb;
use crate::lab::order::{Order, OrderQuery, OrderReply, OrderResponses};

/// Long enough for the server to answer, and fall idle again.
const REFRESH_DELAY: Duration = Duration::from_millis(300);

/// Faulty: answers at once, then refreshes a cache with a synchronous call on a worker.
#[utoipa::path(
    get,
    path = "/faults/stalled-io/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn refresh_on_worker(db: SyncDb, query: OrderQuery) -> OrderReply {
    tokio::spawn(async move {
        tokio::time::sleep(REFRESH_DELAY).await;
        db.fetch_sync(query).ok()
    });
    Ok(Json(Order::with_id(query.id)))
}

/// The same, with the call offloaded.
#[utoipa::path(
    get,
    path = "/faults/stalled-io/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn refresh_offloaded(db: SyncDb, query: OrderQuery) -> OrderReply {
    tokio::spawn(async move {
        tokio::time::sleep(REFRESH_DELAY).await;
        tokio::task::spawn_blocking(move || db.fetch_sync(query).ok()).await
    });
    Ok(Json(Order::with_id(query.id)))
}
