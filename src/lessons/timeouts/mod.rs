//! `/timeouts/`: what becomes of the work when nobody waits for it any more.

mod blocking_loop;
mod cancel;
mod checked_loop;
mod deadlines;
mod load_shedding;
mod stop_waiting;
mod work;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::deadlines::Deadlines;
use crate::lab::Lab;

pub fn routes() -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(stop_waiting::stop_waiting))
        .routes(routes!(cancel::cancel_query))
        .routes(routes!(blocking_loop::loop_to_the_end))
        .routes(routes!(checked_loop::loop_until_cancelled))
        .merge(load_shedding::routes())
}
