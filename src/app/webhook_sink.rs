//! `/webhook-sink` on the control port: a receiver to try webhooks with.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use starvelab_jobs::{Inbox, JobId, Jobs, Message};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::Problem;
use crate::http::extract::{Query, read_body};

pub fn routes(jobs: Arc<Jobs>) -> OpenApiRouter {
    OpenApiRouter::new().routes(routes!(receive_webhook, received_webhooks)).with_state(jobs)
}

/// Receives a webhook that is signed with the lab's secret. It needs no token.
///
/// A request from this page has no signature. To see a delivery, call `POST /reports/webhook`.
#[utoipa::path(post, path = "/webhook-sink", tag = "control", request_body = Message, responses(
    (status = NO_CONTENT, description = "The signature is good."),
    (status = UNAUTHORIZED, description = "It is missing, wrong or too old.", body = Problem, content_type = "application/problem+json"),
))]
async fn receive_webhook(
    State(jobs): State<Arc<Jobs>>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Problem> {
    match jobs.sink.receive(&headers, &read_body(body).await?) {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(error) => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            format!("not a webhook of this lab: {error}"),
        )),
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only the deliveries about this job. The sink remembers the last 10,000.
    #[param(value_type = Option<String>)]
    job: Option<JobId>,
}

/// The last 100 webhooks that were received.
#[utoipa::path(get, path = "/webhook-sink", tag = "control", params(Filter), responses((status = OK, body = Inbox)))]
async fn received_webhooks(
    State(jobs): State<Arc<Jobs>>,
    Query(filter): Query<Filter>,
) -> Json<Inbox> {
    Json(jobs.sink.inbox(filter.job))
}
