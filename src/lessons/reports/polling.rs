//! The job is on disk before the client hears 202, so no crash loses it. The client asks
//! `/jobs/{id}` for its status.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use starvelab_jobs::{Job, Jobs, Pattern};

use super::durable::{self, DurableResponses, IdempotencyKey};
use super::request::{ReportBody, ReportRequest, RequestRefusals};
use super::wait::Wait;
use crate::http::Problem;

/// Answers 202 once the job is stored durably, with its URL in `Location`.
#[utoipa::path(post, path = "/reports/polling", tag = "reports", params(IdempotencyKey, Wait), request_body = Option<ReportBody>, responses(DurableResponses, RequestRefusals))]
pub async fn polling(
    State(jobs): State<Arc<Jobs>>,
    IdempotencyKey { key }: IdempotencyKey,
    wait: Wait,
    request: ReportRequest,
) -> Result<Response, Problem> {
    let job = Job::new(Pattern::Polling, request.report, request.callback, key);
    durable::accept(&jobs, job, wait).await
}
