//! Faulty on purpose: 202, and a task that nobody waits for. A restart loses the work, and a
//! failure reaches no one. In .NET this is `_ = Task.Run(...)`.

use std::sync::{Arc, LazyLock};

use axum::extract::State;
use starvelab_jobs::{Jobs, Pattern};

use super::request::{ReportBody, ReportRequest, RequestRefusals};
use super::task::{Receipt, Task, TaskResponses};
use crate::http::Problem;
use crate::lab::bulkhead::Bulkhead;

/// The real thing has no bound. This one keeps the lab from filling the machine's memory.
static DETACHED: LazyLock<Bulkhead> = LazyLock::new(|| Bulkhead::new("detached reports", 10_000));

/// Faulty: answers 202 and detaches the work.
#[utoipa::path(post, path = "/reports/fire-and-forget", tag = "reports", request_body = Option<ReportBody>, responses(TaskResponses, RequestRefusals))]
pub async fn fire_and_forget(
    State(jobs): State<Arc<Jobs>>,
    request: ReportRequest,
) -> Result<Receipt, Problem> {
    let permit = DETACHED.enter()?;
    let task = Task::accept(&jobs, Pattern::FireAndForget, request);
    let receipt = task.receipt();
    tokio::spawn(async move {
        let _ = task.run().await;
        drop(permit);
    });
    Ok(receipt)
}
