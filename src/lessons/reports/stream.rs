//! Progress as server-sent events. The connection is never silent, so no proxy cuts it off. The
//! work belongs to the response: when the client leaves, it stops.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use futures_util::StreamExt;
use starvelab_jobs::{Event, Jobs, Pattern, ReportSpec};

use super::journal::{NoteKeeper, ReportName};
use super::request::ReportFields;
use super::sse::{self, LastEventId, StreamResponses};
use crate::http::Problem;
use crate::http::extract::Query;

/// Renders the report while the client listens: `progress` events, then `completed` or `failed`.
#[utoipa::path(
    get,
    path = "/reports/stream",
    tag = "reports",
    params(ReportFields),
    responses(StreamResponses)
)]
pub async fn stream(
    State(jobs): State<Arc<Jobs>>,
    LastEventId { seen }: LastEventId,
    name: ReportName,
    Query(fields): Query<ReportFields>,
) -> Result<Response, Problem> {
    let report = ReportSpec::try_from(fields)?;
    // Only the last event has an id, so whoever brings one has seen it all.
    if seen.is_some() {
        return Ok(sse::nothing_more());
    }
    let meter = jobs.meter(Pattern::Stream);
    meter.accepted.inc();
    let journal = NoteKeeper::open(name);
    journal.running(0);
    let events = report.stream(meter).inspect(move |event| journal.follow(event));
    let events = events.map(|event| match event {
        Event::Progress { .. } => (None, event),
        last => (Some(1), last),
    });
    Ok(sse::respond(&jobs, events))
}
