//! `GET /orders/{style}/{id}`: the same order, fetched in eight ways.

mod awaiting;
mod block_in_place;
mod blocking;
mod deadlock;
mod dedicated_thread;
mod limited;
mod spawn_blocking;
mod sync;

use axum::routing::get;
use http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::spawn_blocking::offload_sync_driver;
use crate::http::Problem;
use crate::http::extract::Path;
use crate::lab::Lab;
pub use crate::lab::order::{Order, OrderQuery, OrderReply, OrderResponses};

pub const STYLES: [&str; 8] = [
    "async",
    "blocking",
    "sync",
    "spawn-blocking",
    "block-in-place",
    "deadlock",
    "dedicated-thread",
    "limited",
];

pub fn routes(lab: &Lab, bulkhead_size: usize) -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(awaiting::await_query))
        .routes(routes!(blocking::block_on_query))
        .routes(routes!(sync::call_sync_driver))
        .routes(routes!(spawn_blocking::offload_sync_driver))
        .routes(routes!(block_in_place::block_in_place))
        .routes(routes!(deadlock::block_own_context))
        .routes(routes!(dedicated_thread::use_own_thread))
        .merge(limited::routes(lab, bulkhead_size))
        .route("/orders/{style}/{id}", get(unknown_style))
}

async fn unknown_style(Path((style, _id)): Path<(String, String)>) -> Problem {
    Problem::invalid("style", style, format!("one of {}", STYLES.join(", ")))
        .with_status(StatusCode::NOT_FOUND)
}
