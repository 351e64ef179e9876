//! One slow report, and each way to keep it from holding a request open.

mod background_queue;
mod csv;
mod durable;
mod fire_and_forget;
pub mod grpc;
mod inline;
mod job_routes;
mod job_view;
pub mod journal;
mod polling;
mod request;
mod sse;
mod stream;
mod task;
mod wait;
mod webhook;
mod workflow;

use std::sync::Arc;

use starvelab_jobs::Jobs;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::background_queue::BackgroundQueue;
use crate::lab::Lab;

/// These wait on purpose, for the whole report or for as long as `Prefer: wait` asks.
pub const LONG_LIVED_ROUTES: [&str; 5] =
    ["/reports/inline", "/reports/polling", "/reports/webhook", "/reports/workflow", "/jobs/{id}"];

pub fn routes(jobs: &Arc<Jobs>, queue: &BackgroundQueue) -> OpenApiRouter<Lab> {
    let queued = OpenApiRouter::new().routes(routes!(background_queue::background_queue));
    OpenApiRouter::new()
        .routes(routes!(inline::inline))
        .routes(routes!(fire_and_forget::fire_and_forget))
        .merge(queued.with_state(queue.clone()))
        .routes(routes!(polling::polling))
        .routes(routes!(webhook::webhook))
        .routes(routes!(stream::stream))
        .routes(routes!(workflow::workflow))
        .merge(job_routes::routes())
        .with_state(jobs.clone())
}
