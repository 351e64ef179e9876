//! Waiting under a deadline, and counting how each wait ended.
//!
//! A client that leaves is not an error, and neither is it a deadline. Counted together, they
//! would page someone for a user who closed a tab.

use std::time::Duration;

use http::StatusCode;
use humantime::format_duration;
use prometheus::{IntCounterVec, Registry};
use starvelab_common::metrics;

use crate::http::Problem;

pub struct Deadlines(IntCounterVec);

impl Deadlines {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let outcomes = ["completed", "error", "deadline", "disconnect"];
        let help = "Requests under /timeouts/, by what ended them.";
        metrics::outcomes("starvelab_timeouts_requests_total", help, &outcomes, registry).map(Self)
    }

    /// Stops waiting for `work` after `deadline`. Whether the work stops too is up to the work.
    pub async fn within<T>(
        &self,
        deadline: Duration,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        // hyper drops a handler whose client has left, and then the first value stands.
        let mut outcome =
            scopeguard::guard("disconnect", |outcome| self.0.with_label_values(&[outcome]).inc());
        let Ok(reply) = tokio::time::timeout(deadline, work).await else {
            *outcome = "deadline";
            let detail = format!("the deadline of {} passed", format_duration(deadline));
            return Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, detail));
        };
        *outcome = if reply.is_ok() { "completed" } else { "error" };
        reply
    }
}
