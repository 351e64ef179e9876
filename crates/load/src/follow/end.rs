//! How a job ended, as its client hears it.

use std::time::{Duration, SystemTime};

use serde_json::Value;

/// The news that a job has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub(super) completed: bool,
    /// From the end, by the server's clock, until the news came.
    pub(super) delay: Option<Duration>,
}

impl End {
    pub(crate) fn of(status: &str, finished_at: &Value) -> Option<Self> {
        let finished_at = finished_at.as_str().and_then(|at| humantime::parse_rfc3339(at).ok());
        matches!(status, "completed" | "failed" | "cancelled").then(|| Self {
            completed: status == "completed",
            delay: finished_at.and_then(|at| SystemTime::now().duration_since(at).ok()),
        })
    }

    pub(crate) fn of_status_reply(body: &[u8]) -> Option<Self> {
        let job: Value = serde_json::from_slice(body).ok()?;
        Self::of(job["status"].as_str()?, &job["finished_at"])
    }
}
