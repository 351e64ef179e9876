//! A `SemaphoreSlim` in front of `Task.Run`, which limits how many of the pool's threads the
//! synchronous calls can take.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::lab::db::SyncDb;
use crate::lab::executor::ThreadPool;
use crate::lab::order::{OrderQuery, OrderResponses};

/// Offloads behind a bounded bulkhead; 503 with `Retry-After` when it is full.
#[utoipa::path(
    get,
    path = "/orders/limited/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on another thread")]
pub async fn offload_behind_bulkhead(
    pool: Extension<ThreadPool>,
    Extension(bulkhead): Extension<Arc<Semaphore>>,
    db: SyncDb,
    query: OrderQuery,
) -> Result<Response, Problem> {
    // C#: if (!bulkhead.Wait(0)) return Results.StatusCode(503);
    let Ok(permit) = bulkhead.try_acquire_owned() else {
        return Ok((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "1")]).into_response());
    };
    let call = move || {
        // The permit goes with the call, which runs on even if the client leaves.
        let _permit = permit;
        db.fetch_sync(query)
    };
    let order = pool.run(call).await?;
    Ok(Json(order).into_response())
}
