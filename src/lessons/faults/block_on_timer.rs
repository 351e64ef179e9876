//! Faulty on purpose: `block_on` around one of Tokio's own timers. Timers are driven by a worker
//! that has nothing else to do. On a quiet server that was this very worker, so the timer never
//! fires, no socket is read again, and one request has stopped all four.

use axum::Json;
use axum::extract::State;
use tokio::time::sleep;

use crate::lab::Lab;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses};

/// Faulty: blocks its worker on a timer that this worker was driving.
#[utoipa::path(
    get,
    path = "/faults/block-on-timer/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_on_timer(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    lab.executor.block_on(sleep(query.latency))?;
    Ok(Json(Order::with_id(query.id)))
}

/// Awaits the timer.
#[utoipa::path(
    get,
    path = "/faults/block-on-timer/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn await_timer(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    lab.hangs.until_reset(sleep(query.latency)).await?;
    Ok(Json(Order::with_id(query.id)))
}
