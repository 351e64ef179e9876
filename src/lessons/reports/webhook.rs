//! A durable job that calls back when it ends. The call is stored with the job, so it too
//! survives a crash, and it is repeated until the receiver takes it.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use starvelab_jobs::{Callback, Job, Jobs, Pattern};

use super::durable::{self, DurableResponses, IdempotencyKey};
use super::request::{ReportBody, ReportRequest, RequestRefusals};
use super::wait::Wait;
use crate::http::Problem;

/// Like polling, then a signed callback to `callback_url`, or else to the lab's own sink.
#[utoipa::path(post, path = "/reports/webhook", tag = "reports", params(IdempotencyKey, Wait), request_body = Option<ReportBody>, responses(DurableResponses, RequestRefusals))]
pub async fn webhook(
    State(jobs): State<Arc<Jobs>>,
    IdempotencyKey { key }: IdempotencyKey,
    wait: Wait,
    request: ReportRequest,
) -> Result<Response, Problem> {
    let callback = request.callback.unwrap_or(Callback::Sink);
    let job = Job::new(Pattern::Webhook, request.report, Some(callback), key);
    durable::accept(&jobs, job, wait).await
}
