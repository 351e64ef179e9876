//! The subject's routes. A file that is faulty on purpose says so in its first line.

pub mod cpu;
mod deadlock_cures;
pub mod dedicated_threads;
pub mod fanout;
mod faults;
mod healthz;
pub mod orders;
pub mod reports;
mod sync_context;
pub mod timeouts;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::lab::Lab;

pub fn routes() -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(healthz::healthz))
        .merge(orders::routes())
        .routes(routes!(deadlock_cures::await_on_the_context))
        .routes(routes!(deadlock_cures::continue_elsewhere))
        .merge(timeouts::routes())
        .merge(fanout::routes())
        .merge(cpu::routes())
        .merge(reports::routes())
        .merge(faults::routes())
}

/// Findings point at a lesson, and not at the driver or the executor that all of them call.
pub fn is_lesson(file: &str) -> bool {
    file.contains("src/lessons/")
}
