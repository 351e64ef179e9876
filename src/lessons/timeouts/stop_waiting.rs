//! Faulty on purpose: the timeout ends the wait, and nobody tells the backend. The query keeps
//! its place there until it is done.

use axum::extract::State;

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::Lab;

/// Faulty: stops waiting at the deadline, and leaves the query running.
#[utoipa::path(
    get,
    path = "/timeouts/stop-waiting",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
pub async fn stop_waiting(State(lab): State<Lab>, work: Work) -> WorkReply {
    let query = async {
        lab.backend.query(work.latency).await?;
        work.reply()
    };
    lab.deadlines.within(work.deadline, query).await
}
