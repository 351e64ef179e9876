//! A fix for rare, long calls: a thread of their own, which no pool will miss. A thread for every
//! request does not scale, so their number is capped.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::lab::db::SyncDb;
use crate::lab::order::{OrderQuery, OrderResponses};

/// Gives the synchronous call its own thread (`LongRunning`).
#[utoipa::path(
    get,
    path = "/orders/dedicated-thread/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on a thread of its own")]
pub async fn use_own_thread(
    Extension(threads): Extension<Arc<Semaphore>>,
    db: SyncDb,
    query: OrderQuery,
) -> Result<Response, Problem> {
    let Ok(permit) = threads.try_acquire_owned() else {
        return Ok((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "1")]).into_response());
    };
    let (answer, answered) = tokio::sync::oneshot::channel();
    // `std::thread::spawn` would panic when the system has no thread to give.
    std::thread::Builder::new().name("dedicated".into()).spawn(move || {
        let _permit = permit;
        answer.send(db.fetch_sync(query)).ok();
    })?;
    let order = answered.await??;
    Ok(Json(order).into_response())
}
