//! A fix for rare, long calls: a thread of their own, which no pool will miss. A thread for every
//! request does not scale, so their number is capped.

use axum::Json;
use axum::extract::State;
use tokio::sync::oneshot;

use super::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::lab::Lab;
use crate::server::Problem;

/// Gives the synchronous call its own thread (`LongRunning`).
#[utoipa::path(
    get,
    path = "/orders/dedicated-thread/{id}",
    tag = "orders",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn use_own_thread(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let place = lab.dedicated_threads.enter()?;
    let (answer, answered) = oneshot::channel();
    std::thread::Builder::new()
        .name("dedicated".into())
        .spawn(move || {
            let _place = place;
            drop(answer.send(Order::fetch_sync(&lab.backend, query)));
        })
        .map_err(|error| Problem::busy(format!("cannot start a thread: {error}")))?;
    let order = answered.await.map_err(Problem::internal)??;
    Ok(Json(order))
}
