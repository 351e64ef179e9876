//! Faulty on purpose: a background task blocks on an idle server. The worker that its timer woke
//! was the one that polled the sockets, and nothing tells the parked ones to take over.

use std::sync::LazyLock;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use tokio::time::sleep;

use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses, offload_sync_driver};

/// Long enough for the server to answer, and fall idle again.
const REFRESH_DELAY: Duration = Duration::from_millis(300);

static REFRESHES: LazyLock<Bulkhead> = LazyLock::new(|| Bulkhead::new("cache refreshes", 16));

/// Faulty: answers at once, then refreshes a cache with a synchronous call on a worker.
#[utoipa::path(
    get,
    path = "/faults/stalled-io/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn refresh_on_worker(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let permit = REFRESHES.enter()?;
    tokio::spawn(async move {
        let _permit = permit;
        lab.hangs.until_reset(sleep(REFRESH_DELAY)).await?;
        Order::fetch_sync(&lab.backend, query)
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
pub async fn refresh_offloaded(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let permit = REFRESHES.enter()?;
    tokio::spawn(async move {
        let _permit = permit;
        lab.hangs.until_reset(sleep(REFRESH_DELAY)).await?;
        offload_sync_driver(State(lab), query).await
    });
    Ok(Json(Order::with_id(query.id)))
}
