//! A job as clients see it.

use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::HeaderValue;
use http::header::{CACHE_CONTROL, RETRY_AFTER};
use serde::Serialize;
use starvelab_jobs::{Delivery, DeliveryStatus, Job, JobId, Jobs, Status, StepRun};
use utoipa::ToSchema;

/// What `Retry-After` asks of a client that polls.
pub const POLL_EVERY: Duration = Duration::from_secs(1);

/// A durable job. Times are RFC 3339.
#[derive(Serialize, ToSchema)]
#[schema(as = Job)]
pub struct JobView {
    #[schema(value_type = String)]
    id: JobId,
    status: Status,
    progress: Progress,
    /// Attempts begun, those cut short by a crash included.
    attempts: usize,
    /// Why the last failed attempt failed.
    error: Option<String>,
    result_url: Option<String>,
    created_at: String,
    finished_at: Option<String>,
    /// When the job, or else its webhook, is tried again after a failure.
    retry_at: Option<String>,
    expires_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    webhook: Option<Webhook>,
    /// A workflow's steps so far, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    workflow: Option<Vec<StepRun>>,
}

/// How far the latest attempt has come.
#[derive(Serialize, ToSchema)]
struct Progress {
    step: u32,
    steps: u32,
}

#[derive(Serialize, ToSchema)]
struct Webhook {
    status: DeliveryStatus,
    attempts: Vec<WebhookAttempt>,
}

#[derive(Serialize, ToSchema)]
struct WebhookAttempt {
    at: String,
    /// The receiver's HTTP status, if it answered.
    status: Option<u16>,
    error: Option<String>,
}

impl JobView {
    pub fn new(job: &Job, jobs: &Jobs) -> Self {
        let step = job.attempts.last().map_or(0, |attempt| attempt.steps_done);
        let is_done = job.due().is_none();
        let is_delayed = !job.leased && job.due_at > job.ended_at();
        let retention = jobs.engine.store.limits().retention;
        Self {
            id: job.id,
            status: job.status,
            progress: Progress { step, steps: job.report.steps },
            attempts: job.attempts.len(),
            error: job.error.clone(),
            result_url: job.result_url(),
            created_at: job.created_at.to_string(),
            finished_at: job.finished_at.map(|at| at.to_string()),
            retry_at: (is_delayed && !is_done).then(|| job.due_at.to_string()),
            expires_at: is_done.then(|| (job.due_at + retention).to_string()),
            // A workflow's webhook is one of its steps.
            webhook: job.delivery.as_ref().filter(|_| job.workflow.is_none()).map(Webhook::new),
            workflow: job.workflow.as_ref().map(|workflow| workflow.steps.clone()),
        }
    }
}

impl Webhook {
    fn new(delivery: &Delivery) -> Self {
        let attempts = delivery.attempts.iter().map(|attempt| WebhookAttempt {
            at: attempt.at.to_string(),
            status: attempt.status,
            error: attempt.error.clone(),
        });
        Self { status: delivery.status, attempts: attempts.collect() }
    }
}

impl IntoResponse for JobView {
    fn into_response(self) -> Response {
        let ask_again = (!self.status.is_finished()).then(|| [(RETRY_AFTER, POLL_EVERY.as_secs())]);
        let never_stale = [(CACHE_CONTROL, HeaderValue::from_static("no-store"))];
        (ask_again, never_stale, Json(self)).into_response()
    }
}
