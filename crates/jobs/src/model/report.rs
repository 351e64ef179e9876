//! The report that a client asks for, and the way in which it asks.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What to render. Each step waits, as if on a slow query, and adds one row to a CSV file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportSpec {
    pub steps: u32,
    #[serde(with = "humantime_serde")]
    pub step: Duration,
    /// The step that fails, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_at: Option<u32>,
    /// How many attempts `fail_at` applies to. Without it, all do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_times: Option<u32>,
}

/// The way in which a report was asked for: the `pattern` label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    Inline,
    FireAndForget,
    BackgroundQueue,
    Polling,
    Webhook,
    Stream,
    Grpc,
    Workflow,
}
