//! Runs the rules that need nothing but samples.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use crate::diagnosis::{Frame, WorkerSample};
use crate::rules::findings::Findings;
use crate::rules::long_computation::long_computation;
use crate::rules::stalls::Stalls;
use crate::rules::throttled::Throttled;
use crate::rules::workers::Workers;
use crate::sample::Sample;
use crate::thresholds::LOST_AFTER;

pub(crate) struct Judge {
    threads: Workers,
    stalls: Stalls,
    pub throttled: Throttled,
    pub findings: Findings,
    /// In the latest sample.
    pub workers: Vec<WorkerSample>,
    pub blocked_time: Duration,
    last_worker_at: Option<Duration>,
    /// Workers were seen at first, and none of late.
    pub lost_workers: bool,
}

impl Judge {
    /// The samples' times count from `start`.
    pub fn new(start: Instant, point_at: Option<fn(&Frame) -> bool>) -> Self {
        Self {
            threads: Workers::new(start),
            stalls: Stalls::default(),
            throttled: Throttled::default(),
            findings: Findings::new(point_at, Vec::new()),
            workers: Vec::new(),
            blocked_time: Duration::ZERO,
            last_worker_at: None,
            lost_workers: false,
        }
    }

    pub fn add(&mut self, sample: &Sample) {
        let classified = self.threads.classify(sample);
        self.stalls.record(&classified);
        let mut detections = self.stalls.judge(&classified, false);
        if let Some(quota) = sample.quota {
            detections.extend(self.throttled.judge(classified.at, sample.cpu, quota));
        }
        self.findings.update(detections, classified.at);
        self.findings.update_notes(long_computation(&classified), classified.at);

        self.blocked_time += classified.blocked_time;
        self.workers = classified.workers;
        if !self.workers.is_empty() {
            self.last_worker_at = Some(sample.at);
        }
        self.lost_workers = self.last_worker_at.is_some_and(|at| sample.at - at > LOST_AFTER);
    }
}
