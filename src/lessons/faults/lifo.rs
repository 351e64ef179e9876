//! Faulty on purpose: wakes another task, then blocks. Tokio keeps a freshly woken task in the
//! worker's LIFO slot, from which no other worker may steal, so it waits while they sit idle.

use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use tokio::task::JoinHandle;

use crate::http::Problem;
use crate::lab::Lab;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses, offload_sync_driver};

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
pub async fn wake_then_block(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let heartbeat = send_heartbeat();
    let order = Order::fetch_sync(&lab.backend, query)?;
    heartbeat.await.map_err(Problem::internal)??;
    Ok(Json(order))
}

/// The same, with the call offloaded.
#[utoipa::path(
    get,
    path = "/faults/lifo/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn wake_then_offload(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let heartbeat = send_heartbeat();
    let order = offload_sync_driver(State(lab), query).await?;
    heartbeat.await.map_err(Problem::internal)??;
    Ok(order)
}

/// A task with nothing to do but run on time.
fn send_heartbeat() -> JoinHandle<Result<(), Problem>> {
    let asked = Instant::now();
    tokio::spawn(async move {
        let late = asked.elapsed();
        if late > HEARTBEAT_DEADLINE {
            let detail = format!("the heartbeat waited {} ms for a worker", late.as_millis());
            return Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, detail));
        }
        Ok(())
    })
}
