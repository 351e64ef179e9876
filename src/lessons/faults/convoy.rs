//! Faulty on purpose: waits while it holds a shared lock. One worker sleeps on the query and the
//! others queue behind it, so the whole server does one query at a time.

use axum::Json;
use axum::extract::State;
use parking_lot::Mutex;

use crate::lab::Lab;
use crate::lab::hangs::HangEnded;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses};

/// Faulty: runs the query under a mutex.
#[utoipa::path(
    get,
    path = "/faults/convoy/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn query_under_lock(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    static LAST_ORDER: Mutex<Option<u64>> = Mutex::new(None);
    let max_hold = lab.hangs.max_hold();
    let mut last = LAST_ORDER.try_lock_for(max_hold).ok_or(HangEnded::MaxHold(max_hold))?;
    let order = Order::fetch_sync(&lab.backend, query)?;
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
pub async fn lock_after_query(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    static LAST_ORDER: Mutex<Option<u64>> = Mutex::new(None);
    let order = Order::fetch(&lab.backend, query).await?;
    *LAST_ORDER.lock() = Some(query.id);
    Ok(Json(order))
}
