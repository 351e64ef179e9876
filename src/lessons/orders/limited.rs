//! The fix for overload: a bulkhead in front of the blocking pool. Whoever gets in is served on
//! time, and the rest hear "no" at once and not after a timeout.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::lab::db::SyncDb;
use crate::lab::order::{OrderQuery, OrderResponses};

/// Offloads behind a bounded bulkhead; 503 with `Retry-After` when it is full.
#[utoipa::path(
    get,
    path = "/orders/limited/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn offload_behind_bulkhead(
    Extension(bulkhead): Extension<Arc<Semaphore>>,
    db: SyncDb,
    query: OrderQuery,
) -> Result<Response, Problem> {
    let Ok(permit) = bulkhead.try_acquire_owned() else {
        return Ok((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "1")]).into_response());
    };
    let call = move || {
        // The permit goes with the call, which runs on even if the client leaves.
        let _permit = permit;
        db.fetch_sync(query)
    };
    let order = tokio::task::spawn_blocking(call).await??;
    Ok(Json(order).into_response())
}
