//! The fix: the loop looks at a token between steps, so it wastes one step at most.

use tokio_util::sync::CancellationToken;

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::db::SyncDb;

/// A blocking loop that stops at the deadline, or when the client leaves.
#[utoipa::path(
    get,
    path = "/timeouts/checked-loop",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn loop_until_cancelled(db: SyncDb, work: Work) -> WorkReply {
    let cancel = CancellationToken::new();
    let _cancel_on_leaving = cancel.clone().drop_guard();
    let mut steps = work.steps().take_while(move |_| !cancel.is_cancelled());
    let all = tokio::task::spawn_blocking(move || steps.try_for_each(|step| db.query_sync(step)));
    tokio::time::timeout(work.deadline, all).await???;
    work.reply()
}
