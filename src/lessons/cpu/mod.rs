//! `/cpu/`: work that computes and does not wait, and threads that get in each other's way.

mod inline;
mod offload;
mod small_pool;
mod thread_per_request;
mod work;
mod yielding;

use std::sync::Arc;

use axum::Extension;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::work::CpuThreads;
use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;

/// One that runs, and three that wait.
const CALLS_PER_THREAD: usize = 4;

pub fn routes(lab: &Lab, threads: usize, dedicated_threads: &Bulkhead) -> OpenApiRouter<Lab> {
    let queue = Bulkhead::new("running or queued computations", threads * CALLS_PER_THREAD);
    let on_the_pool = OpenApiRouter::new()
        .routes(routes!(offload::hash_on_the_pool))
        .routes(routes!(small_pool::contend_on_the_pool))
        .route_layer(Extension(CpuThreads(Arc::new(Semaphore::new(threads)))));
    let on_own_thread =
        OpenApiRouter::new().routes(routes!(thread_per_request::contend_on_own_thread));
    OpenApiRouter::new()
        .routes(routes!(inline::hash_on_the_worker))
        .routes(routes!(yielding::hash_and_yield))
        .merge(dedicated_threads.in_front_of(on_own_thread))
        .merge(lab.count_offloads(queue.lend_to(on_the_pool)))
}
