//! Faulty on purpose: takes a second connection while it holds one. Once every connection is held
//! by a request that waits for another, none ever comes back.

use std::time::Duration;

use axum::{Extension, Json};

use crate::lab::connections::ConnectionPool;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Faulty: runs two queries, keeping the first connection while it waits for the second.
#[utoipa::path(
    get,
    path = "/faults/connections/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hold_two_connections(
    pool: Extension<ConnectionPool>,
    query: OrderQuery,
) -> OrderReply {
    let connection = pool.get().await?;
    connection.fetch(query).await?;
    let second = pool.get().await?;
    let order = second.fetch(query).await?;
    Ok(Json(order))
}

/// Runs both queries on one connection; 503 if none comes free within 1s.
#[utoipa::path(
    get,
    path = "/faults/connections/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hold_one_connection(pool: Extension<ConnectionPool>, query: OrderQuery) -> OrderReply {
    let connection = pool.get_timeout(Duration::from_secs(1)).await?;
    connection.fetch(query).await?;
    let order = connection.fetch(query).await?;
    Ok(Json(order))
}
