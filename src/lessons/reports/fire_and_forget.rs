//! Faulty on purpose: 202, and a task that nobody waits for. A restart loses the work, and a
//! failure reaches no one. In .NET this is `_ = Task.Run(...)`.

use axum::extract::State;

use super::request::{ReportBody, ReportRequest};
use super::task::{Receipt, Task, TaskResponses};
use crate::http::Problem;
use crate::lab::Lab;
use starvelab_jobs::Pattern;

/// Faulty: answers 202 and detaches the work.
#[utoipa::path(post, path = "/reports/fire-and-forget", tag = "reports", request_body = Option<ReportBody>, responses(TaskResponses))]
pub async fn fire_and_forget(
    State(lab): State<Lab>,
    request: ReportRequest,
) -> Result<Receipt, Problem> {
    // The real thing has no bound. This one keeps the lab from filling the machine's memory.
    let place = lab.detached_reports.enter()?;
    let task = Task::accept(&lab, Pattern::FireAndForget, request);
    let receipt = task.receipt();
    tokio::spawn(async move {
        let _ = task.run().await;
        drop(place);
    });
    Ok(receipt)
}
