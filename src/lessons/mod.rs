//! The server's routes. A file that is faulty on purpose says so in its first line.
//!
//! Most handlers need only the [`Lab`]. A lesson that needs more defines its own state.

mod cpu;
mod deadlock_cures;
mod dedicated_threads;
mod fanout;
mod faults;
mod healthz;
pub mod orders;
pub mod reports;
mod sync_context;
mod timeouts;

use std::sync::Arc;

use prometheus::Registry;
use starvelab_common::flags::up_to;
use starvelab_jobs::Jobs;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::reports::BackgroundQueue;
use crate::lab::Lab;

pub const HELP_HEADING: &str = "Limits of the example routes";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = HELP_HEADING)]
#[group(id = "lessons")]
pub struct Settings {
    /// Calls that /orders/limited runs at once, up to 4096
    #[arg(long, env = "STARVELAB_BULKHEAD", value_name = "N", default_value_t = 32, value_parser = up_to(4096))]
    bulkhead: usize,

    /// Threads for /cpu/offload and /cpu/small-pool, up to 256
    #[arg(long, env = "STARVELAB_CPU_THREADS", value_name = "N", default_value_t = 2, value_parser = up_to(256))]
    cpu_threads: usize,
}

pub fn routes(
    lab: &Lab,
    jobs: &Arc<Jobs>,
    queue: &BackgroundQueue,
    settings: &Settings,
    registry: &Registry,
) -> prometheus::Result<OpenApiRouter> {
    Ok(OpenApiRouter::new()
        .routes(routes!(healthz::healthz))
        .merge(orders::routes(lab, settings.bulkhead))
        .routes(routes!(deadlock_cures::await_on_the_context))
        .routes(routes!(deadlock_cures::continue_elsewhere))
        .merge(timeouts::routes(lab, registry)?)
        .merge(fanout::routes(lab, registry)?)
        .merge(cpu::routes(lab, settings.cpu_threads))
        .merge(reports::routes(jobs, queue))
        .merge(faults::routes())
        .with_state(lab.clone()))
}
