//! Faulty on purpose: nothing can stop a closure on the blocking pool from outside, so this loop
//! runs to its end long after the 504.

use std::sync::Arc;

use axum::extract::State;

use super::state::Timeouts;
use super::work::{Work, WorkParams, WorkReply, WorkResponses};

/// Faulty: a blocking loop that outlives its request.
#[utoipa::path(
    get,
    path = "/timeouts/blocking-loop",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn loop_to_the_end(state: State<Arc<Timeouts>>, work: Work) -> WorkReply {
    let backend = state.backend.clone();
    let steps = move || {
        for step in work.steps() {
            backend.query_sync(step)?;
        }
        work.reply()
    };
    state.deadlines.within(work.deadline, async { state.executor.offload(steps).await? }).await
}
