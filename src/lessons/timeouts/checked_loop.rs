//! The fix: the loop looks at a token between steps, so it wastes one step at most.

use axum::extract::State;
use tokio_util::sync::CancellationToken;

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::Lab;

/// A blocking loop that stops at the deadline, or when the client leaves.
#[utoipa::path(
    get,
    path = "/timeouts/checked-loop",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn loop_until_cancelled(State(lab): State<Lab>, work: Work) -> WorkReply {
    let cancel = CancellationToken::new();
    let _cancel_on_leaving = cancel.clone().drop_guard();
    let backend = lab.backend.clone();
    let steps = move || {
        for step in work.steps().take_while(|_| !cancel.is_cancelled()) {
            backend.query_sync(step)?;
        }
        work.reply()
    };
    lab.deadlines.within(work.deadline, async { lab.executor.offload(steps).await? }).await
}
