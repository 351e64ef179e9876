//! Several steps that must all happen, or all be undone: reserve, render, publish, notify. Temporal
//! records each as it ends, so after a crash the work goes on where it stopped.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use http::StatusCode;
use serde::Deserialize;
use starvelab_jobs::{Callback, HOW_TO_ENABLE_TEMPORAL, Job, Jobs, Pattern, Step, Workflow};
use utoipa::IntoParams;

use super::durable::{self, DurableResponses, IdempotencyKey};
use super::request::{ReportBody, ReportRequest, RequestRefusals};
use super::wait::Wait;
use crate::http::Problem;
use crate::http::extract::Query;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Fault {
    /// The step that fails for good, so that those before it are undone.
    #[param(inline)]
    fail_in: Option<Step>,
}

/// Starts a Temporal workflow, which is followed and cancelled like any job.
#[utoipa::path(post, path = "/reports/workflow", tag = "reports", params(Fault, IdempotencyKey, Wait), request_body = Option<ReportBody>, responses(
    DurableResponses,
    RequestRefusals,
    (status = NOT_IMPLEMENTED, description = "The lab runs without Temporal.", body = Problem, content_type = "application/problem+json"),
))]
pub async fn workflow(
    State(jobs): State<Arc<Jobs>>,
    Query(Fault { fail_in }): Query<Fault>,
    IdempotencyKey { key }: IdempotencyKey,
    wait: Wait,
    request: ReportRequest,
) -> Result<Response, Problem> {
    if jobs.workflows.is_none() {
        let detail = format!("workflows need Temporal: {HOW_TO_ENABLE_TEMPORAL}");
        return Err(Problem::new(StatusCode::NOT_IMPLEMENTED, detail));
    }
    let callback = request.callback.unwrap_or(Callback::Sink);
    let mut job = Job::new(Pattern::Workflow, request.report, Some(callback), key);
    job.workflow = Some(Box::new(Workflow { fail_in, steps: Vec::new() }));
    durable::accept(&jobs, job, wait).await
}
