//! Faulty on purpose: a password hash in the handler. Nothing sleeps, but a poll that computes for
//! a fifth of a second holds its worker just as a sleep would.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::lab::hasher::Hasher;
use crate::lab::order::{Order, OrderQuery, OrderResponses};

/// Faulty: hashes on its worker for `latency` of CPU time.
#[utoipa::path(
    get,
    path = "/faults/hash/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hash_on_worker(hasher: Hasher, query: OrderQuery) -> Result<Response, Problem> {
    hasher.hash(query.latency)?;
    Ok(Json(Order::with_id(query.id)).into_response())
}

/// Hashes on the blocking pool, two at a time; 503 with `Retry-After` for the rest.
#[utoipa::path(
    get,
    path = "/faults/hash/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hash_offloaded(
    Extension(hashes): Extension<Arc<Semaphore>>,
    hasher: Hasher,
    query: OrderQuery,
) -> Result<Response, Problem> {
    let Ok(permit) = hashes.try_acquire_owned() else {
        return Ok((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "1")]).into_response());
    };
    let call = move || {
        let _permit = permit;
        hasher.hash(query.latency)
    };
    tokio::task::spawn_blocking(call).await??;
    Ok(Json(Order::with_id(query.id)).into_response())
}
