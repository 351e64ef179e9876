//! One slow report, and each way to keep it from holding a request open.

mod background_queue;
mod durable;
mod fire_and_forget;
pub mod grpc;
mod inline;
mod jobs;
mod polling;
mod request;
mod sse;
mod stream;
mod task;
mod wait;
mod webhook;
mod workflow;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::background_queue::BackgroundQueue;
pub use self::request::ReportFields;
use crate::lab::Lab;

/// These wait on purpose, for the whole report or for as long as `Prefer: wait` asks.
pub const LONG_LIVED_ROUTES: [&str; 5] =
    ["/reports/inline", "/reports/polling", "/reports/webhook", "/reports/workflow", "/jobs/{id}"];

pub fn routes() -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(inline::inline))
        .routes(routes!(fire_and_forget::fire_and_forget))
        .routes(routes!(background_queue::background_queue))
        .routes(routes!(polling::polling))
        .routes(routes!(webhook::webhook))
        .routes(routes!(stream::stream))
        .routes(routes!(workflow::workflow))
        .merge(jobs::routes())
}
