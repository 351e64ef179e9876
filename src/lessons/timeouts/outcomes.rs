//! Counts what ended each request.
//!
//! A client that leaves is not an error, and neither is it a deadline. Counted together, they
//! would page someone for a user who closed a tab.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::StatusCode;
use prometheus::{IntCounterVec, Registry};
use starvelab_common::metrics;

pub fn counters(registry: &Registry) -> prometheus::Result<IntCounterVec> {
    let outcomes = ["completed", "error", "deadline", "disconnect"];
    let help = "Requests under /timeouts/, by what ended them.";
    metrics::outcomes("starvelab_timeouts_requests_total", help, &outcomes, registry)
}

pub async fn count(counters: State<IntCounterVec>, request: Request, handler: Next) -> Response {
    // hyper drops a handler whose client has left, and then the first value stands.
    let mut outcome = scopeguard::guard(Some("disconnect"), |outcome| {
        if let Some(outcome) = outcome {
            counters.with_label_values(&[outcome]).inc();
        }
    });
    let reply = handler.run(request).await;
    *outcome = match reply.status() {
        StatusCode::OK => Some("completed"),
        StatusCode::GATEWAY_TIMEOUT => Some("deadline"),
        refused if refused.is_client_error() => None,
        _ => Some("error"),
    };
    reply
}
