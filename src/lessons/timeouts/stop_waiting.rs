//! Faulty on purpose: the timeout ends the wait, and nobody tells the backend. The query goes
//! on using the backend until it is done.

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::db::Db;

/// Faulty: stops waiting at the deadline, and leaves the query running.
#[utoipa::path(
    get,
    path = "/timeouts/stop-waiting",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
pub async fn stop_waiting(db: Db, work: Work) -> WorkReply {
    let query = db.query(work.latency);
    tokio::time::timeout(work.deadline, query).await??;
    work.reply()
}
