//! The server's routes. A file that is faulty on purpose says so in its first line.
//!
//! A handler's body is plain Tokio and axum. What the lab counts or bounds is in the drivers that
//! the handler takes, or in a layer on its route.

mod cpu;
mod dotnet;
mod fanout;
mod faults;
mod healthz;
pub mod orders;
pub mod reports;
mod timeouts;

use std::sync::Arc;

use prometheus::Registry;
use starvelab_common::flags::up_to;
use starvelab_jobs::Jobs;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::reports::BackgroundQueue;
use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;

pub const HELP_HEADING: &str = "Limits of the example routes";
const MAX_DEDICATED_THREADS: usize = 1000;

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
    let bulkhead = Bulkhead::new("calls in the bulkhead", settings.bulkhead);
    let dedicated_threads = Bulkhead::new("dedicated threads", MAX_DEDICATED_THREADS);
    Ok(OpenApiRouter::new()
        .routes(routes!(healthz::healthz))
        .merge(orders::routes(&dedicated_threads))
        .merge(match lab.executor.thread_pool() {
            Some(pool) => dotnet::routes(lab, pool, &bulkhead),
            None => orders::tokio_routes(lab, &bulkhead),
        })
        .merge(timeouts::routes(lab, registry)?)
        .merge(fanout::routes(registry)?)
        .merge(cpu::routes(lab, settings.cpu_threads, &dedicated_threads))
        .merge(reports::routes(jobs, queue))
        .merge(faults::routes(lab))
        .with_state(lab.clone()))
}
