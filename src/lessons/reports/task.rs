//! A report that lives only in this process's memory.

use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::Serialize;
use starvelab_jobs::{Callback, JobId, Jobs, Message, Pattern, ReportSpec, StepFailed};
use utoipa::{IntoResponses, ToSchema};

use super::journal::NoteKeeper;
use super::request::ReportRequest;
use crate::http::Problem;

pub struct Task {
    id: JobId,
    jobs: Arc<Jobs>,
    pattern: Pattern,
    report: ReportSpec,
    callback: Option<Callback>,
    journal: NoteKeeper,
}

impl Task {
    pub fn accept(jobs: &Arc<Jobs>, pattern: Pattern, request: ReportRequest) -> Self {
        jobs.meter(pattern).accepted.inc();
        let ReportRequest { report, callback, name } = request;
        let journal = NoteKeeper::open(name);
        Self { id: JobId::now_v7(), jobs: jobs.clone(), pattern, report, callback, journal }
    }

    pub fn receipt(&self) -> Receipt {
        Receipt { id: self.id }
    }

    /// Renders the report. If that works, the callback is tried once.
    pub async fn run(self) -> Result<String, StepFailed> {
        let meter = self.jobs.meter(self.pattern);
        let rendered = self.report.render(meter, |done| self.journal.running(done)).await;
        self.journal.ended(rendered.as_ref().err().map(StepFailed::to_string));
        let csv = rendered?;
        if let Some(callback) = &self.callback {
            self.jobs.sender.send(callback, &Message::completed(self.id)).await;
        }
        Ok(csv)
    }
}

#[derive(Serialize, ToSchema)]
pub struct Receipt {
    /// Names the report in its callback. It is not stored, so `/jobs/{id}` does not know it.
    #[schema(value_type = String)]
    id: JobId,
}

impl IntoResponse for Receipt {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self)).into_response()
    }
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
pub enum TaskResponses {
    /// Accepted, and kept in memory only.
    #[response(status = ACCEPTED)]
    Accepted(#[to_schema] Receipt),
    /// There is no room. `Retry-After` says when to come back.
    #[response(status = SERVICE_UNAVAILABLE, content_type = "application/problem+json")]
    Full(Problem),
}
