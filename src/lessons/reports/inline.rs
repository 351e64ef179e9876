//! Faulty on purpose: the request stays open until the report is done. Any timeout on the way
//! cuts it off, and the client's retry starts again from nothing.

use std::sync::Arc;

use axum::extract::State;
use http::StatusCode;
use starvelab_jobs::{Jobs, Pattern};

use super::csv::Csv;
use super::request::{ReportBody, ReportRequest, RequestRefusals};
use super::task::Task;
use crate::http::Problem;

/// Faulty: holds the request open to the end, and answers with the CSV.
#[utoipa::path(post, path = "/reports/inline", tag = "reports", request_body = Option<ReportBody>, responses(
    (status = OK, description = "The report.", body = str, content_type = "text/csv"),
    RequestRefusals,
    (status = INTERNAL_SERVER_ERROR, description = "A step failed.", body = Problem, content_type = "application/problem+json"),
))]
pub async fn inline(State(jobs): State<Arc<Jobs>>, request: ReportRequest) -> Result<Csv, Problem> {
    match Task::accept(&jobs, Pattern::Inline, request).run().await {
        Ok(csv) => Ok(Csv(csv)),
        Err(error) => Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}
