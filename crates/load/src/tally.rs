//! The outcomes of a set of requests, in constant memory.

use std::collections::BTreeMap;
use std::time::Duration;

use super::latencies::Latencies;
use super::{Failure, Stats, TimeSlice};
use starvelab_common::figures::{round, seconds};

pub struct Tally {
    pub ok: u64,
    pub not_sent: u64,
    pub not_sent_because: Option<&'static str>,
    attempts: u64,
    failures: BTreeMap<Failure, u64>,
    pub latencies: Latencies,
    served: Latencies,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            ok: 0,
            not_sent: 0,
            not_sent_because: None,
            attempts: 0,
            failures: BTreeMap::new(),
            latencies: Latencies::new(3),
            served: Latencies::new(3),
        }
    }

    pub fn add(&mut self, took: Duration, attempts: u64, outcome: Result<(), Failure>) {
        match outcome {
            Ok(()) => {
                self.ok += 1;
                self.served.record(took);
            }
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
            served_p50_ms: self.served.percentile_ms(50.0),
            served_p99_ms: self.served.percentile_ms(99.0),
            offered_per_s: ratio(sent + self.not_sent, span.as_secs_f64()),
            goodput_per_s: ratio(self.ok, span.as_secs_f64()),
            attempts: self.attempts,
            amplification: ratio(self.attempts, sent as f64),
            failures,
        }
    }
}

/// The same for one slice of the timeline.
pub struct SliceTally {
    pub attempts: u64,
    pub retries: u64,
    ok: u64,
    latencies: Latencies,
}

impl SliceTally {
    pub fn new() -> Self {
        Self { attempts: 0, retries: 0, ok: 0, latencies: Latencies::new(2) }
    }

    pub fn add(&mut self, took: Duration, outcome: Result<(), Failure>) {
        if !matches!(outcome, Err(Failure::NotSent(_))) {
            self.ok += u64::from(outcome.is_ok());
            self.latencies.record(took);
        }
    }

    /// `number` counts from 1.
    pub fn figures(&self, number: u32, length: Duration) -> TimeSlice {
        let per_second = |count: u64| round(count as f64 / length.as_secs_f64());
        TimeSlice {
            at_s: seconds(length * number),
            ok_per_s: per_second(self.ok),
            failed_per_s: per_second(self.latencies.count() - self.ok),
            attempts_per_s: per_second(self.attempts),
            retries_per_s: per_second(self.retries),
            p50_ms: self.latencies.percentile_ms(50.0),
            p99_ms: self.latencies.percentile_ms(99.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::*;

    #[test]
    fn quick_refusals_do_not_lower_the_median_of_those_served() {
        let mut tally = Tally::new();
        tally.add(Duration::from_millis(200), 1, Ok(()));
        for _ in 0..2 {
            tally.add(
                Duration::from_millis(2),
                1,
                Err(Failure::Status(StatusCode::SERVICE_UNAVAILABLE)),
            );
        }
        let stats = tally.stats(Duration::from_secs(1));
        assert_eq!([stats.p50_ms, stats.served_p50_ms].map(|ms| ms.unwrap().round()), [2.0, 200.0]);
    }
}
