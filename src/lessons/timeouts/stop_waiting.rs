//! Faulty on purpose: the timeout ends the wait, and nobody tells the backend. The query goes
//! on using the backend until it is done.

use std::sync::Arc;

use axum::extract::State;

use super::state::Timeouts;
use super::work::{Work, WorkParams, WorkReply, WorkResponses};

/// Faulty: stops waiting at the deadline, and leaves the query running.
#[utoipa::path(
    get,
    path = "/timeouts/stop-waiting",
    tag = "timeouts",
    params(WorkParams),
    responses(WorkResponses)
)]
pub async fn stop_waiting(state: State<Arc<Timeouts>>, work: Work) -> WorkReply {
    let query = async {
        state.backend.query(work.latency).await?;
        work.reply()
    };
    state.deadlines.within(work.deadline, query).await
}
