//! Events on the wire, as server-sent events.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use http::StatusCode;
use http::request::Parts;
use starvelab_common::metrics::GaugeGuard;
use starvelab_jobs::{Event, Jobs};
use utoipa::{IntoParams, IntoResponses};

use crate::http::{Problem, ServerSentEvent};

const KEEP_ALIVE: Duration = Duration::from_secs(5);

/// Sends each event, with its id if it has one. The stream is read only as fast as the client is.
pub fn respond(
    jobs: &Jobs,
    events: impl Stream<Item = (Option<usize>, Event)> + Send + 'static,
) -> Response {
    let open = GaugeGuard::new(&jobs.engine.metrics.streams);
    let frames = events.map(move |(id, event)| {
        let _as_long_as_the_stream = &open;
        let frame = sse::Event::default().event(event.name()).json_data(&event);
        frame.map(|frame| match id {
            Some(id) => frame.id(id.to_string()),
            None => frame,
        })
    });
    // nginx would otherwise hold the events back until its buffer is full.
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, Sse::new(frames).keep_alive(KeepAlive::new().interval(KEEP_ALIVE))).into_response()
}

/// A browser's `EventSource` reconnects whenever a stream ends, until it is told this.
pub fn nothing_more() -> Response {
    StatusCode::NO_CONTENT.into_response()
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct LastEventId {
    /// Resumes after the event with this id.
    #[param(rename = "Last-Event-ID", nullable = false)]
    pub seen: Option<usize>,
}

impl<S: Send + Sync> FromRequestParts<S> for LastEventId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let header = parts.headers.get("last-event-id").filter(|value| !value.is_empty());
        let seen = header.map(|value| {
            let text = String::from_utf8_lossy(value.as_bytes());
            let allowed = "the id of an event, which is a whole number";
            text.parse().map_err(|_| Problem::invalid("Last-Event-ID", text, allowed))
        });
        Ok(Self { seen: seen.transpose()? })
    }
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
pub enum StreamResponses {
    /// Named events, each with a JSON object as its data.
    #[response(status = OK, content_type = "text/event-stream")]
    Events(#[to_schema] ServerSentEvent),
    /// The client has seen the last event.
    #[response(status = NO_CONTENT)]
    NothingMore,
    /// A parameter is not allowed.
    #[response(status = BAD_REQUEST, content_type = "application/problem+json")]
    Invalid(Problem),
}
