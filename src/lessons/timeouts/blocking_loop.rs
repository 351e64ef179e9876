//! Faulty on purpose: nothing can stop a closure on the blocking pool from outside, so this loop
//! runs to its end long after the 504.

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::db::SyncDb;

/// Faulty: a blocking loop that outlives its request.
#[utoipa::path(
    get,
    path = "/timeouts/blocking-loop",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
pub async fn loop_to_the_end(db: SyncDb, work: Work) -> WorkReply {
    let mut steps = work.steps();
    let all = tokio::task::spawn_blocking(move || steps.try_for_each(|step| db.query_sync(step)));
    tokio::time::timeout(work.deadline, all).await???;
    work.reply()
}
