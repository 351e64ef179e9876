//! Runs the rules that need nothing but samples.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use crate::diagnosis::{Frame, WorkerSample, WorkerState};
use crate::rules::classified::ClassifiedSample;
use crate::rules::findings::Findings;
use crate::rules::stalls::Stalls;
use crate::rules::throttled::Throttled;
use crate::rules::workers::Workers;
use crate::sample::Sample;
use crate::thresholds::MAX_INTERVAL;

pub(crate) struct Judge {
    /// The moment that the samples' times count from.
    start: Instant,
    threads: Workers,
    stalls: Stalls,
    pub throttled: Throttled,
    pub findings: Findings,
    /// In the latest sample.
    pub workers: Vec<WorkerSample>,
    pub blocked_time: Duration,
    /// The time and the CPU time of the previous sample.
    previous: Option<(Duration, Duration)>,
    cores_used: f64,
}

impl Judge {
    pub fn new(start: Instant, point_at: Option<fn(&Frame) -> bool>) -> Self {
        Self {
            start,
            threads: Workers::default(),
            stalls: Stalls::default(),
            throttled: Throttled::default(),
            findings: Findings::new(point_at, Vec::new()),
            workers: Vec::new(),
            blocked_time: Duration::ZERO,
            previous: None,
            cores_used: 0.0,
        }
    }

    pub fn add(&mut self, sample: &Sample) {
        let now = (sample.at, sample.cpu);
        let (before, cpu_before) = self.previous.replace(now).unwrap_or(now);
        let (elapsed, cpu) = (sample.at - before, sample.cpu.saturating_sub(cpu_before));
        self.cores_used +=
            (cpu.as_secs_f64() / elapsed.as_secs_f64().max(1e-3) - self.cores_used) / 8.0;

        let stalls;
        (self.workers, stalls) = self.threads.classify(sample);
        let classified = ClassifiedSample {
            at: self.start + sample.at,
            interval: elapsed.min(MAX_INTERVAL),
            workers: &self.workers,
            stalls: &stalls,
            cores_used: self.cores_used,
            knows_routes: false,
        };
        let blocked = self.workers.iter().filter(|worker| worker.state == WorkerState::Blocked);
        self.blocked_time += classified.interval * blocked.count() as u32;

        self.stalls.record(&classified);
        let mut detections = self.stalls.judge(&classified, false);
        if let Some(quota) = sample.quota {
            detections.extend(self.throttled.judge(classified.at, sample.cpu, quota));
        }
        self.findings.update(detections, classified.at);
    }
}
