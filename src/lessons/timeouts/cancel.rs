//! The fix: a token that fires when the handler ends, for whatever reason, and that goes with the
//! query. So the deadline and the client's disconnect both reach the backend.

use tokio_util::sync::CancellationToken;

use super::work::{Work, WorkParams, WorkReply, WorkResponses};
use crate::lab::db::Db;

/// Cancels the query at the deadline, or when the client leaves.
#[utoipa::path(
    get,
    path = "/timeouts/cancel",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
pub async fn cancel_query(db: Db, work: Work) -> WorkReply {
    let cancel = CancellationToken::new();
    let _cancel_on_leaving = cancel.clone().drop_guard();
    let query = db.query_cancellable(work.latency, cancel);
    tokio::time::timeout(work.deadline, query).await??;
    work.reply()
}
