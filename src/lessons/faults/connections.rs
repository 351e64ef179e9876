//! Faulty on purpose: takes a second connection while it holds one. Once every connection is held
//! by a request that waits for another, none ever comes back.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::http::Problem;
use crate::lab::Lab;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses};

const POOL_SIZE: usize = 4;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(1);

/// Faulty: runs two queries, keeping the first connection while it waits for the second.
#[utoipa::path(
    get,
    path = "/faults/connections/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hold_two_connections(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    static POOL: Semaphore = Semaphore::const_new(POOL_SIZE);
    let queries = async {
        let _first = POOL.acquire().await;
        lab.backend.query(query.latency).await?;
        let _second = POOL.acquire().await;
        Order::fetch(&lab.backend, query).await
    };
    Ok(Json(lab.hangs.bound(queries).await??))
}

/// Runs both queries on one connection; 503 if none comes free within 1s.
#[utoipa::path(
    get,
    path = "/faults/connections/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hold_one_connection(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    static POOL: Semaphore = Semaphore::const_new(POOL_SIZE);
    let drained = |_| Problem::busy(format!("all {POOL_SIZE} connections are in use"));
    let _only = timeout(ACQUIRE_TIMEOUT, POOL.acquire()).await.map_err(drained)?;
    lab.backend.query(query.latency).await?;
    Ok(Json(Order::fetch(&lab.backend, query).await?))
}
