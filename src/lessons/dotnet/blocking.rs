//! Faulty on purpose: `.Result`. The thread sleeps until the query is done, and it takes another
//! thread of the same pool to deliver the answer.

use axum::{Extension, Json};

use crate::lab::db::Db;
use crate::lab::executor::ThreadPool;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

/// Faulty: blocks its thread on the asynchronous query (`.Result`).
#[utoipa::path(
    get,
    path = "/orders/blocking/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
pub async fn block_on_query(pool: Extension<ThreadPool>, db: Db, query: OrderQuery) -> OrderReply {
    // C#: var order = db.FetchAsync(query).Result;
    let order = pool.result(db.fetch(query))?;
    Ok(Json(order))
}
