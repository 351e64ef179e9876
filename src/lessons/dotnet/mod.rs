//! With `--executor dotnet`, these serve in place of the lessons that call `block_on` or
//! `spawn_blocking` for an order. Each reads like the C# that it stands for.

mod blocking;
mod deadlock;
mod limited;
mod task_run;

use axum::Extension;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;
use crate::lab::executor::ThreadPool;

pub fn routes(lab: &Lab, pool: ThreadPool, bulkhead: &Bulkhead) -> OpenApiRouter<Lab> {
    let offloading = bulkhead
        .lend_to(OpenApiRouter::new().routes(routes!(limited::offload_behind_bulkhead)))
        .routes(routes!(task_run::offload_sync_driver));
    lab.count_offloads(offloading)
        .routes(routes!(blocking::block_on_query))
        .routes(routes!(deadlock::block_own_context))
        .routes(routes!(deadlock::continue_elsewhere))
        .route_layer(Extension(pool))
}
