//! Faulty on purpose: the request stays open until the report is done. Any timeout on the way
//! cuts it off, and the client's retry starts again from nothing.

use axum::extract::State;
use http::StatusCode;

use super::jobs::Csv;
use super::request::{ReportBody, ReportRequest};
use super::task::Task;
use crate::http::Problem;
use crate::lab::Lab;
use starvelab_jobs::Pattern;

/// Faulty: holds the request open to the end, and answers with the CSV.
#[utoipa::path(post, path = "/reports/inline", tag = "reports", request_body = Option<ReportBody>, responses(
    (status = OK, description = "The report.", body = str, content_type = "text/csv"),
    (status = "default", description = "A field is not allowed, or a step failed.", body = Problem, content_type = "application/problem+json"),
))]
pub async fn inline(State(lab): State<Lab>, request: ReportRequest) -> Result<Csv, Problem> {
    match Task::accept(&lab, Pattern::Inline, request).run().await {
        Ok(csv) => Ok(Csv(csv)),
        Err(error) => Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}
