//! The fix: the loop looks at a token between steps, so it wastes one step at most.

use std::sync::Arc;

use axum::extract::State;
use tokio_util::sync::CancellationToken;

use super::state::Timeouts;
use super::work::{Work, WorkParams, WorkReply, WorkResponses};

/// A blocking loop that stops at the deadline, or when the client leaves.
#[utoipa::path(
    get,
    path = "/timeouts/checked-loop",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn loop_until_cancelled(state: State<Arc<Timeouts>>, work: Work) -> WorkReply {
    let cancel = CancellationToken::new();
    let _cancel_on_leaving = cancel.clone().drop_guard();
    let backend = state.backend.clone();
    let steps = move || {
        for step in work.steps().take_while(|_| !cancel.is_cancelled()) {
            backend.query_sync(step)?;
        }
        work.reply()
    };
    state.deadlines.within(work.deadline, async { state.executor.offload(steps).await? }).await
}
