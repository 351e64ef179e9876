//! The subject's routes. A file that is faulty on purpose says so in its first line.

pub mod bulkhead;
mod healthz;
pub mod orders;
pub mod reports;
mod sync_context;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::lab::Lab;

pub fn routes() -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(healthz::healthz))
        .merge(orders::routes())
        .merge(reports::routes())
}
