//! `/cpu/`: work that computes and does not wait, and threads that get in each other's way.

mod inline;
mod offload;
mod pool;
mod small_pool;
mod thread_per_request;
mod work;
mod yielding;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::pool::CpuPool;
use crate::lab::Lab;

pub fn routes() -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(inline::hash_on_the_worker))
        .routes(routes!(yielding::hash_and_yield))
        .routes(routes!(offload::hash_on_the_pool))
        .routes(routes!(thread_per_request::contend_on_own_thread))
        .routes(routes!(small_pool::contend_on_the_pool))
}
