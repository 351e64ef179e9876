//! What became of the jobs that a load followed.

use serde::{Deserialize, Serialize};

use super::End;
use crate::Failure;
use crate::latencies::Latencies;
use starvelab_common::figures::round;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobStats {
    /// Submissions that succeeded.
    pub accepted: u64,
    /// Jobs whose end the client heard of, be it good or bad.
    pub finished: u64,
    /// Jobs that were accepted, and then unknown to the server or not heard of in time.
    pub lost: u64,
    /// Requests that the client made for each job, the submission included.
    pub requests_each: Option<f64>,
    /// From the end of a job until its client knew.
    pub delay_p50_ms: Option<f64>,
    pub delay_p99_ms: Option<f64>,
}

pub struct JobTally {
    counts: JobStats,
    requests: u64,
    delays: Latencies,
}

impl Default for JobTally {
    fn default() -> Self {
        Self { counts: JobStats::default(), requests: 0, delays: Latencies::new(3) }
    }
}

impl JobTally {
    pub(super) fn add(&mut self, requests: u64, end: &Result<End, Failure>) {
        self.requests += requests;
        self.counts.accepted += 1;
        self.counts.finished += u64::from(end.is_ok());
        self.counts.lost += u64::from(*end == Err(Failure::JobLost));
        if let Ok(End { delay: Some(delay), .. }) = end {
            self.delays.record(*delay);
        }
    }

    pub fn stats(&self) -> JobStats {
        let accepted = self.counts.accepted;
        JobStats {
            requests_each: (accepted > 0).then(|| round(self.requests as f64 / accepted as f64)),
            delay_p50_ms: self.delays.percentile_ms(50.0),
            delay_p99_ms: self.delays.percentile_ms(99.0),
            ..self.counts
        }
    }
}
