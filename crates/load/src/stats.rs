//! What a load measured.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::follow::JobStats;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoadResult {
    pub name: String,
    /// The method and path. The query is left out, since it may hold a secret.
    pub request: String,
    /// Its rates, retries and so on, in words.
    #[serde(default)]
    pub settings: String,
    pub timeout_ms: f64,
    #[serde(flatten)]
    pub stats: Stats,
    /// What the driver ran out of, when `not_sent` is above 0.
    pub not_sent_because: Option<String>,
    /// From the run's last event until the last attempt to fail was sent. `None` if there was no
    /// event, or attempts still failed at the end.
    pub recovery_s: Option<f64>,
    /// The same figures, for the requests that were due within each window.
    pub windows: BTreeMap<String, Stats>,
    /// Present when the load followed its jobs to their end.
    pub jobs: Option<JobStats>,
    pub timeline: Vec<TimeSlice>,
}

/// Latency runs from the moment a request was due, and includes failures at the time they took.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    pub scheduled: u64,
    pub ok: u64,
    pub failed: u64,
    pub not_sent: u64,
    pub failed_percent: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p90_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub max_ms: Option<f64>,
    /// Of the requests that succeeded.
    pub served_p50_ms: Option<f64>,
    pub served_p99_ms: Option<f64>,
    /// Arrivals a second.
    pub offered_per_s: Option<f64>,
    /// Successes a second.
    pub goodput_per_s: Option<f64>,
    /// Requests sent, retries included.
    pub attempts: u64,
    /// Attempts for each arrival.
    pub amplification: Option<f64>,
    /// Failed requests by cause.
    pub failures: BTreeMap<String, u64>,
}

/// The attempts that were sent, and the requests that ended, in one slice of the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TimeSlice {
    /// The end of the slice.
    pub at_s: f64,
    pub ok_per_s: f64,
    pub failed_per_s: f64,
    pub attempts_per_s: f64,
    /// Those attempts that were not a request's first.
    #[serde(default)]
    pub retries_per_s: f64,
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
}
