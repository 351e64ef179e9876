//! `/webhook-sink` on the control port.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::control::Control;
use crate::http::Problem;
use crate::http::extract::{Query, read_body};
use starvelab_jobs::JobId;
use starvelab_jobs::webhook::{Inbox, Message};

pub fn routes() -> OpenApiRouter<Control> {
    OpenApiRouter::new().routes(routes!(receive_webhook, received_webhooks))
}

/// Takes a webhook that is signed with the lab's secret. It needs no token.
#[utoipa::path(post, path = "/webhook-sink", tag = "control", request_body = Message, responses(
    (status = NO_CONTENT, description = "The signature is good."),
    (status = UNAUTHORIZED, description = "It is missing, wrong or too old.", body = Problem, content_type = "application/problem+json"),
))]
async fn receive_webhook(
    State(control): State<Control>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Problem> {
    match control.lab.jobs.sink.receive(&headers, &read_body(body).await?) {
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

/// The last 100 webhooks that the sink took.
#[utoipa::path(get, path = "/webhook-sink", tag = "control", params(Filter), responses((status = OK, body = Inbox)))]
async fn received_webhooks(
    State(control): State<Control>,
    Query(filter): Query<Filter>,
) -> Json<Inbox> {
    Json(control.lab.jobs.sink.inbox(filter.job))
}
