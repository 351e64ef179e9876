//! `/timeouts/`: what becomes of the work when nobody waits for it any more.

mod blocking_loop;
mod cancel;
mod checked_loop;
mod load_shedding;
mod outcomes;
mod stop_waiting;
mod work;

use axum::middleware::from_fn_with_state;
use prometheus::Registry;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::lab::Lab;

pub fn routes(lab: &Lab, registry: &Registry) -> prometheus::Result<OpenApiRouter<Lab>> {
    let loops = OpenApiRouter::new()
        .routes(routes!(blocking_loop::loop_to_the_end))
        .routes(routes!(checked_loop::loop_until_cancelled));
    Ok(lab
        .count_offloads(loops)
        .routes(routes!(stop_waiting::stop_waiting))
        .routes(routes!(cancel::cancel_query))
        .route_layer(from_fn_with_state(outcomes::counters(registry)?, outcomes::count))
        .merge(load_shedding::routes()))
}
