//! Accepting a durable job, once for each `Idempotency-Key`.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::LOCATION;
use http::request::Parts;
use starvelab_jobs::{Job, Jobs};
use utoipa::{IntoParams, IntoResponses};

use super::job_view::JobView;
use super::wait::Wait;
use crate::http::Problem;

const KEY_HEADER: &str = "Idempotency-Key";
const MAX_KEY_BYTES: usize = 255;

pub async fn accept(jobs: &Arc<Jobs>, job: Job, wait: Wait) -> Result<Response, Problem> {
    let (stored, is_new) = jobs.submit(job.clone()).await?;
    if !stored.same_request(&job) {
        let key = job.idempotency_key.unwrap_or_default();
        let allowed = "a new key, since this one came with a different request before";
        return Err(Problem::invalid(KEY_HEADER, key, allowed)
            .with_status(StatusCode::UNPROCESSABLE_ENTITY));
    }
    let replayed = (!is_new).then_some([("idempotent-replayed", "true")]);
    let job = wait.for_end_of(stored, jobs).await;
    let headers = (replayed, wait, [(LOCATION, job.url())]);
    Ok((StatusCode::ACCEPTED, headers, JobView::new(&job, jobs)).into_response())
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IdempotencyKey {
    /// With the same key and body, a repeated request gets the first one's job.
    #[param(rename = "Idempotency-Key", nullable = false)]
    pub key: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let Some(value) = parts.headers.get(KEY_HEADER) else {
            return Ok(Self { key: None });
        };
        // The IETF draft puts the key in quotes, and most clients do not.
        match value.to_str().map(|key| key.trim_matches('"')) {
            Ok(key) if (1..=MAX_KEY_BYTES).contains(&key.len()) => {
                Ok(Self { key: Some(key.into()) })
            }
            _ => {
                let allowed = format!("1 to {MAX_KEY_BYTES} ASCII characters, such as a UUID");
                Err(Problem::invalid(
                    KEY_HEADER,
                    String::from_utf8_lossy(value.as_bytes()),
                    allowed,
                ))
            }
        }
    }
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
pub enum DurableResponses {
    /// The job is stored.
    #[response(status = ACCEPTED, headers(("Location" = String, description = "The job's URL.")))]
    Accepted(JobView),
    /// The queue is full, or the store cannot write. `Retry-After` says when to come back.
    #[response(status = SERVICE_UNAVAILABLE, content_type = "application/problem+json")]
    Unavailable(Problem),
}
