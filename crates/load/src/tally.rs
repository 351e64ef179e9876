//! The outcomes of a set of requests, in constant memory.

use std::collections::BTreeMap;
use std::time::Duration;

use super::latencies::Latencies;
use super::{Failure, Moment, Stats};
use starvelab_common::figures::{round, seconds};

pub struct Tally {
    pub ok: u64,
    pub not_sent: u64,
    pub not_sent_because: Option<&'static str>,
    attempts: u64,
    failures: BTreeMap<Failure, u64>,
    pub latencies: Latencies,
}

impl Tally {
    pub fn new(significant_digits: u8) -> Self {
        Self {
            ok: 0,
            not_sent: 0,
            not_sent_because: None,
            attempts: 0,
            failures: BTreeMap::new(),
            latencies: Latencies::new(significant_digits),
        }
    }

    pub fn add(&mut self, took: Duration, attempts: u64, outcome: Result<(), Failure>) {
        match outcome {
            Ok(()) => self.ok += 1,
            Err(Failure::NotSent(because)) => {
                self.not_sent += 1;
                self.not_sent_because = Some(because);
                return;
            }
            Err(failure) => *self.failures.entry(failure).or_default() += 1,
        }
        self.attempts += attempts;
        self.latencies.record(took);
    }

    pub fn stats(&self, span: Duration) -> Stats {
        let sent = self.latencies.count();
        let ratio = |count: u64, whole: f64| (whole > 0.0).then(|| round(count as f64 / whole));
        let mut failures = BTreeMap::new();
        for (cause, count) in &self.failures {
            *failures.entry(cause.to_string()).or_default() += count;
        }
        Stats {
            scheduled: sent + self.not_sent,
            ok: self.ok,
            failed: sent - self.ok,
            not_sent: self.not_sent,
            failed_percent: ratio(100 * (sent - self.ok), sent as f64),
            p50_ms: self.latencies.percentile_ms(50.0),
            p90_ms: self.latencies.percentile_ms(90.0),
            p99_ms: self.latencies.percentile_ms(99.0),
            max_ms: self.latencies.percentile_ms(100.0),
            offered_per_s: ratio(sent + self.not_sent, span.as_secs_f64()),
            goodput_per_s: ratio(self.ok, span.as_secs_f64()),
            attempts: self.attempts,
            amplification: ratio(self.attempts, sent as f64),
            failures,
        }
    }

    pub fn moment(&self, number: u32, slice: Duration) -> Moment {
        let per_second = |count: u64| round(count as f64 / slice.as_secs_f64());
        Moment {
            at_s: seconds(slice * number),
            ok_per_s: per_second(self.ok),
            failed_per_s: per_second(self.latencies.count() - self.ok),
            attempts_per_s: per_second(self.attempts),
            p50_ms: self.latencies.percentile_ms(50.0),
            p99_ms: self.latencies.percentile_ms(99.0),
        }
    }
}
