//! `/cpu/`: work that computes and does not wait, and threads that get in each other's way.

mod inline;
mod offload;
mod pool;
mod small_pool;
mod thread_per_request;
mod work;
mod yielding;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::pool::CpuPool;
use crate::lab::Lab;

pub fn routes(lab: &Lab, pool_threads: usize) -> OpenApiRouter<Lab> {
    let on_the_pool = OpenApiRouter::new()
        .routes(routes!(offload::hash_on_the_pool))
        .routes(routes!(small_pool::contend_on_the_pool))
        .with_state(Arc::new(CpuPool::new(lab, pool_threads)));
    OpenApiRouter::new()
        .routes(routes!(inline::hash_on_the_worker))
        .routes(routes!(yielding::hash_and_yield))
        .routes(routes!(thread_per_request::contend_on_own_thread))
        .merge(on_the_pool)
}
