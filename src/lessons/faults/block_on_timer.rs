//! Faulty on purpose: `block_on` around one of Tokio's own timers. Timers are driven by a worker
//! that has nothing else to do. On a quiet server that was this very worker, so the timer never
//! fires, no socket is read again, and one request has stopped all four.

use axum::Json;

use crate::lab::order::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::timer::Timer;

/// Faulty: blocks its worker on a timer that this worker was driving.
#[utoipa::path(
    get,
    path = "/faults/block-on-timer/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_on_timer(timer: Timer, query: OrderQuery) -> OrderReply {
    futures::executor::block_on(timer.sleep(query.latency))?;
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
pub async fn await_timer(timer: Timer, query: OrderQuery) -> OrderReply {
    timer.sleep(query.latency).await?;
    Ok(Json(Order::with_id(query.id)))
}
