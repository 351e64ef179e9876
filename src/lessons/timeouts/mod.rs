//! `/timeouts/`: what becomes of the work when nobody waits for it any more.

mod blocking_loop;
mod cancel;
mod checked_loop;
mod deadlines;
mod load_shedding;
mod state;
mod stop_waiting;
mod work;

use std::sync::Arc;

use prometheus::Registry;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::deadlines::Deadlines;
use self::state::Timeouts;
use crate::lab::Lab;

pub fn routes(lab: &Lab, registry: &Registry) -> prometheus::Result<OpenApiRouter<Lab>> {
    let state = Timeouts {
        backend: lab.backend.clone(),
        executor: lab.executor.clone(),
        deadlines: Deadlines::new(registry)?,
    };
    Ok(OpenApiRouter::new()
        .routes(routes!(stop_waiting::stop_waiting))
        .routes(routes!(cancel::cancel_query))
        .routes(routes!(blocking_loop::loop_to_the_end))
        .routes(routes!(checked_loop::loop_until_cancelled))
        .with_state(Arc::new(state))
        .merge(load_shedding::routes()))
}
