//! The page, and the routes that it calls.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use http::StatusCode;
use starvelab_probe::Monitor;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::child::LoadRequest;
use super::choice::Choice;
use super::feed;
use super::flags::Flags;
use super::state::Live;
use crate::app::replies;
use crate::http::extract::OptionalJson;
use crate::http::{Problem, ServerSentEvent};
use crate::measure::LabAddresses;

pub fn routes(addresses: LabAddresses, flags: Flags, monitor: Monitor) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(live_page))
        .routes(routes!(live_events))
        .routes(routes!(start_load, stop_load))
        .with_state(Arc::new(Live::new(addresses, flags, monitor)))
}

/// The live page.
#[utoipa::path(get, path = "/", tag = "live page", responses((status = OK, body = str, content_type = "text/html")))]
async fn live_page() -> impl IntoResponse {
    replies::page("live")
}

/// What the page shows, as events: `lab` once, then `status`, `load`, `workers` and `sample`.
#[utoipa::path(get, path = "/live/events", tag = "live page", responses((status = OK, body = ServerSentEvent, content_type = "text/event-stream")))]
async fn live_events(State(live): State<Arc<Live>>) -> Result<impl IntoResponse, Problem> {
    live.pages.send(feed::events(&live))
}

/// Resets the lab and puts it under load, for up to 2 minutes. An earlier load ends.
#[utoipa::path(post, path = "/live/load", tag = "live page", request_body = Choice, responses(
    (status = ACCEPTED, description = "The load is starting."),
    (status = BAD_REQUEST, description = "A field is not allowed.", body = Problem, content_type = "application/problem+json"),
    (status = CONFLICT, description = "The variant needs a server started with other flags, or one of its own.", body = Problem, content_type = "application/problem+json"),
))]
async fn start_load(
    State(live): State<Arc<Live>>,
    OptionalJson(choice): OptionalJson<Option<Choice>>,
) -> Result<StatusCode, Problem> {
    let example = r#"JSON such as {"scenario": "incident", "variant": "blocking"}"#;
    let choice = choice.ok_or_else(|| Problem::invalid("body", "", example))?;
    let variant = choice.resolve()?;
    if let Some(obstacle) = live.catalogue().obstacle_to(&choice) {
        return Err(Problem::new(StatusCode::CONFLICT, obstacle));
    }
    let lab = live.addresses.clone();
    live.supervisor.start(LoadRequest { lab, choice }, variant);
    Ok(StatusCode::ACCEPTED)
}

/// Ends the load. Its queued requests stay, until the server has served them or is reset.
#[utoipa::path(delete, path = "/live/load", tag = "live page", responses((status = NO_CONTENT, description = "No load runs.")))]
async fn stop_load(State(live): State<Arc<Live>>) -> StatusCode {
    live.supervisor.stop();
    StatusCode::NO_CONTENT
}
