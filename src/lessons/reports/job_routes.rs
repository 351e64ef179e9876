//! `/jobs/{id}`: a durable job's status, its result, its events, and cancelling it.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::response::Response;
use futures_util::StreamExt;
use http::StatusCode;
use http::request::Parts;
use starvelab_jobs::{JobId, Jobs, Status, StoreError, follow};
use utoipa::{IntoParams, IntoResponses};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::csv::Csv;
use super::job_view::{JobView, POLL_EVERY};
use super::sse::{self, LastEventId, StreamResponses};
use super::wait::Wait;
use crate::http::Problem;
use crate::http::extract::Path;

pub fn routes() -> OpenApiRouter<Arc<Jobs>> {
    OpenApiRouter::new()
        .routes(routes!(job_status, cancel_job))
        .routes(routes!(job_result))
        .routes(routes!(job_events))
}

/// The job's status. Until it is finished, `Retry-After` says when to ask again.
#[utoipa::path(get, path = "/jobs/{id}", tag = "jobs", params(Id, Wait), responses(
    (status = OK, description = "The job.", body = JobView),
    LookupFailures,
))]
async fn job_status(
    State(jobs): State<Arc<Jobs>>,
    Id { id }: Id,
    wait: Wait,
) -> Result<(Wait, JobView), Problem> {
    let job = jobs.get(id).await?;
    let job = wait.for_end_of(job, &jobs).await;
    Ok((wait, JobView::new(&job, &jobs)))
}

/// Cancels the job, and stops its work in the middle of a step.
#[utoipa::path(delete, path = "/jobs/{id}", tag = "jobs", params(Id), responses(
    (status = OK, description = "The job is cancelled.", body = JobView),
    LookupFailures,
    (status = CONFLICT, description = "It is too late.", body = Problem, content_type = "application/problem+json"),
))]
async fn cancel_job(State(jobs): State<Arc<Jobs>>, Id { id }: Id) -> Result<JobView, Problem> {
    let job = jobs.cancel(id).await?;
    let too_late = |done| Problem::new(StatusCode::CONFLICT, format!("the job has already {done}"));
    match job.status {
        Status::Cancelled => Ok(JobView::new(&job, &jobs)),
        ended if ended.is_finished() => Err(too_late(ended.name())),
        _ => Err(too_late("begun to send its webhook")),
    }
}

/// The report, as a download.
#[utoipa::path(get, path = "/jobs/{id}/result", tag = "jobs", params(Id), responses(
    (status = OK, description = "The report.", body = str, content_type = "text/csv"),
    LookupFailures,
    (status = CONFLICT, description = "The job has not completed.", body = Problem, content_type = "application/problem+json"),
))]
async fn job_result(State(jobs): State<Arc<Jobs>>, Id { id }: Id) -> Result<Csv, Problem> {
    // In this order, a job that completes between the two is found with its result.
    let status = jobs.get(id).await?.status;
    match jobs.result(id).await {
        Err(StoreError::NotFound) if status != Status::Completed => {}
        result => return Ok(Csv(result?)),
    }
    let detail = format!("the job has no result: its status is {}", status.name());
    let problem = Problem::new(StatusCode::CONFLICT, detail);
    Err(if status.is_finished() { problem } else { problem.retry_after(POLL_EVERY) })
}

/// The job's events from the first, or after `Last-Event-ID`, until it is finished.
#[utoipa::path(
    get,
    path = "/jobs/{id}/events",
    tag = "jobs",
    params(Id, LastEventId),
    responses(StreamResponses, LookupFailures)
)]
async fn job_events(
    State(jobs): State<Arc<Jobs>>,
    Id { id }: Id,
    LastEventId { seen }: LastEventId,
) -> Result<Response, Problem> {
    if let Some(seen) = seen {
        let job = jobs.get(id).await?;
        if job.status.is_finished() && seen >= job.events().count() {
            return Ok(sse::nothing_more());
        }
    }
    let events = follow(jobs.watch(id).await?, seen.unwrap_or(0));
    Ok(sse::respond(&jobs, events.map(|(id, event)| (Some(id), event))))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
struct Id {
    /// From the 202 that accepted the job.
    #[param(value_type = String)]
    id: JobId,
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path::<String>(text) = Path::from_request_parts(parts, state).await?;
        text.parse().map(|id| Self { id }).map_err(|_| {
            Problem::invalid("id", text, "the UUID of a job").with_status(StatusCode::NOT_FOUND)
        })
    }
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
enum LookupFailures {
    /// There is no such job, or it has expired.
    #[response(status = NOT_FOUND, content_type = "application/problem+json")]
    NotFound(Problem),
    /// The store does not answer. `Retry-After` says when to come back.
    #[response(status = SERVICE_UNAVAILABLE, content_type = "application/problem+json")]
    Unavailable(Problem),
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound => Self::new(
                StatusCode::NOT_FOUND,
                "there is no such job: it has expired (--job-retention), or was never stored",
            ),
            StoreError::Full(_) | StoreError::Unavailable(_) => Self::busy(error.to_string()),
            StoreError::Damaged(_) | StoreError::LeaseLost => Self::internal(error),
        }
    }
}
