//! Faulty on purpose: nothing can stop a closure on the blocking pool from outside, so this loop
//! runs to its end long after the 504.

use axum::extract::State;

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::Lab;

/// Faulty: a blocking loop that outlives its request.
#[utoipa::path(
    get,
    path = "/timeouts/blocking-loop",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn loop_to_the_end(State(lab): State<Lab>, work: Work) -> WorkReply {
    let backend = lab.backend.clone();
    let steps = move || {
        for step in work.steps() {
            backend.query_sync(step)?;
        }
        work.reply()
    };
    lab.deadlines.within(work.deadline, async { lab.executor.offload(steps).await? }).await
}
