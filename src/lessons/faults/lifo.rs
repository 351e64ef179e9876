//! Faulty on purpose: wakes another task, then blocks. Tokio keeps a freshly woken task in the
//! worker's LIFO slot, from which no other worker may steal, so it waits while they sit idle.

use std::time::{Duration, Instant};

use axum::Json;
use axum::http::StatusCode;

use crate::http::Problem;
use crate::lab::db::SyncDb;
use crate::lab::order::{Order, OrderQuery, OrderReply, OrderResponses};

const HEARTBEAT_DEADLINE: Duration = Duration::from_millis(150);

/// Faulty: asks for a heartbeat, then blocks. 504 if the heartbeat was over 150 ms late.
#[utoipa::path(
    get,
    path = "/faults/lifo/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn wake_then_block(db: SyncDb, query: OrderQuery) -> OrderReply {
    let heartbeat = tokio::spawn(heartbeat(Instant::now()));
    db.query_sync(query.latency)?;
    heartbeat.await??;
    Ok(Json(Order::with_id(query.id)))
}

/// The same, with the call offloaded.
#[utoipa::path(
    get,
    path = "/faults/lifo/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn wake_then_offload(db: SyncDb, query: OrderQuery) -> OrderReply {
    let heartbeat = tokio::spawn(heartbeat(Instant::now()));
    tokio::task::spawn_blocking(move || db.query_sync(query.latency)).await??;
    heartbeat.await??;
    Ok(Json(Order::with_id(query.id)))
}

/// A task with nothing to do but run on time.
async fn heartbeat(asked: Instant) -> Result<(), Problem> {
    let late = asked.elapsed();
    if late > HEARTBEAT_DEADLINE {
        let detail = format!("the heartbeat waited {} ms for a worker", late.as_millis());
        return Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, detail));
    }
    Ok(())
}
