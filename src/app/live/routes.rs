//! The page, and the routes that it calls.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use http::StatusCode;
use serde::Deserialize;
use starvelab_probe::Monitor;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::choice::{Choice, bundled_scenario};
use super::feed;
use super::protocol::LoadRequest;
use super::state::Live;
use crate::app::Config;
use crate::app::replies;
use crate::http::extract::{OptionalJson, Query};
use crate::http::{Problem, ServerSentEvent};
use crate::measure::LabAddresses;

pub fn routes(addresses: LabAddresses, config: &Config, monitor: Monitor) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(live_page))
        .routes(routes!(live_events))
        .routes(routes!(live_readings))
        .routes(routes!(start_load, stop_load))
        .with_state(Arc::new(Live::new(addresses, config, monitor)))
}

/// The live page.
#[utoipa::path(get, path = "/", tag = "live page", responses((status = OK, body = str, content_type = "text/html")))]
async fn live_page() -> impl IntoResponse {
    replies::page("live")
}

/// What the page shows, as events: `lab` once, then `status`, `load`, `played` and `clock`, with
/// the readings of the lab that is under the page's load.
#[utoipa::path(get, path = "/live/events", tag = "live page", responses((status = OK, body = ServerSentEvent, content_type = "text/event-stream")))]
async fn live_events(State(live): State<Arc<Live>>) -> Result<impl IntoResponse, Problem> {
    live.pages.send(feed::events(&live))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReadingsQuery {
    /// A bundled scenario, whose own metrics are read too.
    #[param(example = "timeouts")]
    scenario: Option<String>,
}

/// What this lab's probe sees, as events: `executor` once, then `workers` and `sample`.
#[utoipa::path(get, path = "/live/readings", tag = "live page", params(ReadingsQuery), responses(
    (status = OK, body = ServerSentEvent, content_type = "text/event-stream"),
    (status = BAD_REQUEST, description = "There is no such scenario.", body = Problem, content_type = "application/problem+json"),
))]
async fn live_readings(
    State(live): State<Arc<Live>>,
    Query(query): Query<ReadingsQuery>,
) -> Result<impl IntoResponse, Problem> {
    let scenario = query.scenario.as_deref().map(bundled_scenario).transpose()?;
    let own_metrics = scenario.map(|scenario| scenario.variants[0].metrics.clone());
    live.pages.send(feed::readings(&live, own_metrics.unwrap_or_default()))
}

/// Plays a scenario's variant on a fresh lab, or resets this lab and sends it orders in one style.
/// Either goes on for up to 2 minutes. An earlier load ends.
#[utoipa::path(post, path = "/live/load", tag = "live page", request_body = Choice, responses(
    (status = ACCEPTED, description = "The load is starting."),
    (status = BAD_REQUEST, description = "A field is not allowed.", body = Problem, content_type = "application/problem+json"),
))]
async fn start_load(
    State(live): State<Arc<Live>>,
    OptionalJson(choice): OptionalJson<Option<Choice>>,
) -> Result<StatusCode, Problem> {
    let example = r#"JSON such as {"scenario": "incident", "variant": "blocking"}"#;
    let choice = choice.ok_or_else(|| Problem::invalid("body", "", example))?;
    let variant = choice.resolve()?;
    let (lab, environment) = (live.addresses.clone(), live.environment.clone());
    live.supervisor.start(LoadRequest { lab, environment, choice }, variant.duration());
    Ok(StatusCode::ACCEPTED)
}

/// Ends the load, and a scenario's lab with it. Requests that are queued in this lab stay, until
/// it has served them or is reset.
#[utoipa::path(delete, path = "/live/load", tag = "live page", responses((status = NO_CONTENT, description = "No load runs.")))]
async fn stop_load(State(live): State<Arc<Live>>) -> StatusCode {
    live.supervisor.stop().await;
    StatusCode::NO_CONTENT
}
