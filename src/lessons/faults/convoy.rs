//! Faulty on purpose: waits while it holds a shared lock. One worker sleeps on the query and the
//! others queue behind it, so the whole server does one query at a time.

use axum::Json;

use crate::lab::db::{Db, SyncDb};
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Faulty: runs the query under a mutex.
#[utoipa::path(
    get,
    path = "/faults/convoy/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn query_under_lock(db: SyncDb, query: OrderQuery) -> OrderReply {
    static LAST_ORDER: std::sync::Mutex<Option<u64>> = std::sync::Mutex::new(None);
    let mut last = LAST_ORDER.lock().unwrap();
    let order = db.fetch_sync(query)?;
    *last = Some(query.id);
    Ok(Json(order))
}

/// Awaits the query, and takes the mutex only to store the result.
#[utoipa::path(
    get,
    path = "/faults/convoy/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn lock_after_query(db: Db, query: OrderQuery) -> OrderReply {
    static LAST_ORDER: std::sync::Mutex<Option<u64>> = std::sync::Mutex::new(None);
    let order = db.fetch(query).await?;
    *LAST_ORDER.lock().unwrap() = Some(query.id);
    Ok(Json(order))
}
