//! `GET /orders/{style}/{id}`: the same order, fetched in eight ways.

mod awaiting;
mod block_in_place;
mod blocking;
mod deadlock;
mod deadlock_cures;
mod dedicated_thread;
mod limited;
mod spawn_blocking;
mod sync;

use axum::routing::get;
use http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::Problem;
use crate::http::extract::Path;
use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;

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

/// The routes that are the same on both executors.
pub fn routes(dedicated_threads: &Bulkhead) -> OpenApiRouter<Lab> {
    dedicated_threads
        .lend_to(OpenApiRouter::new().routes(routes!(dedicated_thread::use_own_thread)))
        .routes(routes!(awaiting::await_query))
        .routes(routes!(sync::call_sync_driver))
        .routes(routes!(block_in_place::block_in_place))
        .routes(routes!(deadlock_cures::await_on_the_context))
        .route("/orders/{style}/{id}", get(unknown_style))
}

/// The routes that have a twin in `dotnet/`.
pub fn tokio_routes(lab: &Lab, bulkhead: &Bulkhead) -> OpenApiRouter<Lab> {
    let offloading = bulkhead
        .lend_to(OpenApiRouter::new().routes(routes!(limited::offload_behind_bulkhead)))
        .routes(routes!(spawn_blocking::offload_sync_driver));
    lab.count_offloads(offloading)
        .routes(routes!(blocking::block_on_query))
        .routes(routes!(deadlock::block_own_context))
        .routes(routes!(deadlock_cures::continue_elsewhere))
}

async fn unknown_style(Path((style, _id)): Path<(String, String)>) -> Problem {
    Problem::invalid("style", style, format!("one of {}", STYLES.join(", ")))
        .with_status(StatusCode::NOT_FOUND)
}
