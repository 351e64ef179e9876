//! The routes behind the live page's Long requests view. The page itself is the client.

mod scratch_lab;
mod scratch_routes;
mod work;

use std::sync::Arc;

use starvelab_jobs::Jobs;
use utoipa_axum::router::OpenApiRouter;

pub fn routes(jobs: Arc<Jobs>) -> anyhow::Result<OpenApiRouter> {
    Ok(work::routes(jobs).merge(scratch_routes::routes()?))
}
