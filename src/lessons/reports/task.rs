//! A report that lives only in this process's memory.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::Serialize;
use utoipa::{IntoResponses, ToSchema};

use super::request::ReportRequest;
use crate::http::Problem;
use crate::lab::Lab;
use starvelab_jobs::webhook::Message;
use starvelab_jobs::{JobId, Pattern, StepFailed};

pub struct Task {
    id: JobId,
    lab: Lab,
    pattern: Pattern,
    request: ReportRequest,
}

impl Task {
    pub fn accept(lab: &Lab, pattern: Pattern, request: ReportRequest) -> Self {
        lab.jobs.meter(pattern).accepted.inc();
        Self { id: JobId::now_v7(), lab: lab.clone(), pattern, request }
    }

    pub fn receipt(&self) -> Receipt {
        Receipt { id: self.id }
    }

    /// Renders the report. If that works, the callback is tried once.
    pub async fn run(self) -> Result<String, StepFailed> {
        let jobs = &self.lab.jobs;
        let csv = self.request.report.render(jobs.meter(self.pattern)).await?;
        if let Some(callback) = &self.request.callback {
            jobs.sender.send(callback, &Message::completed(self.id)).await;
        }
        Ok(csv)
    }
}

#[derive(Serialize, ToSchema)]
pub struct Receipt {
    /// Names the report in its callback. No store knows it.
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
    /// Taken on, in memory only.
    #[response(status = ACCEPTED)]
    Accepted(#[to_schema] Receipt),
    /// A field is not allowed.
    #[response(status = "4XX", content_type = "application/problem+json")]
    Invalid(Problem),
    /// There is no room. `Retry-After` says when to come back.
    #[response(status = SERVICE_UNAVAILABLE, content_type = "application/problem+json")]
    Full(Problem),
}
