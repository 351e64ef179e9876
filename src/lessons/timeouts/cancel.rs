//! The fix: a token that fires when the handler ends, for whatever reason, and that goes with the
//! query. So the deadline and the client's disconnect both reach the backend.

use std::sync::Arc;

use axum::extract::State;
use tokio_util::sync::CancellationToken;

use super::state::Timeouts;
use super::work::{Work, WorkParams, WorkReply, WorkResponses};

/// Cancels the query at the deadline, or when the client leaves.
#[utoipa::path(
    get,
    path = "/timeouts/cancel",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
pub async fn cancel_query(state: State<Arc<Timeouts>>, work: Work) -> WorkReply {
    let cancel = CancellationToken::new();
    let _cancel_on_leaving = cancel.clone().drop_guard();
    let query = async {
        state.backend.query_cancellable(work.latency, cancel).await?;
        work.reply()
    };
    state.deadlines.within(work.deadline, query).await
}
