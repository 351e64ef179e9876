//! The outcomes of a set of requests, in constant memory.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;

use super::{Failure, Moment, Stats, round};

pub struct Tally {
    pub ok: u64,
    pub not_sent: u64,
    pub not_sent_because: Option<&'static str>,
    attempts: u64,
    failures: BTreeMap<Failure, u64>,
    pub latency_us: Histogram<u64>,
}

impl Tally {
    pub fn new(significant_digits: u8) -> Self {
        Self {
            ok: 0,
            not_sent: 0,
            not_sent_because: None,
            attempts: 0,
            failures: BTreeMap::new(),
            latency_us: Histogram::new(significant_digits).expect("at most 5 digits"),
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
        self.latency_us.record(took.as_micros() as u64).expect("the histogram grows to fit");
    }

    fn percentile_ms(&self, percentile: f64) -> Option<f64> {
        (!self.latency_us.is_empty())
            .then(|| self.latency_us.value_at_percentile(percentile) as f64 / 1000.0)
    }

    pub fn stats(&self, span: Duration) -> Stats {
        let sent = self.latency_us.len();
        let ratio = |count: u64, whole: f64| (whole > 0.0).then(|| round(count as f64 / whole));
        Stats {
            scheduled: sent + self.not_sent,
            ok: self.ok,
            failed: sent - self.ok,
            not_sent: self.not_sent,
            failed_percent: ratio(100 * (sent - self.ok), sent as f64),
            p50_ms: self.percentile_ms(50.0),
            p90_ms: self.percentile_ms(90.0),
            p99_ms: self.percentile_ms(99.0),
            max_ms: self.percentile_ms(100.0),
            offered_per_s: ratio(sent + self.not_sent, span.as_secs_f64()),
            goodput_per_s: ratio(self.ok, span.as_secs_f64()),
            attempts: self.attempts,
            amplification: ratio(self.attempts, sent as f64),
            failures: self
                .failures
                .iter()
                .map(|(cause, count)| (cause.to_string(), *count))
                .collect(),
        }
    }

    pub fn moment(&self, number: u32, slice: Duration) -> Moment {
        let per_second = |count: u64| round(count as f64 / slice.as_secs_f64());
        Moment {
            at_s: round((slice * number).as_secs_f64()),
            ok_per_s: per_second(self.ok),
            failed_per_s: per_second(self.latency_us.len() - self.ok),
            attempts_per_s: per_second(self.attempts),
            p50_ms: self.percentile_ms(50.0),
            p99_ms: self.percentile_ms(99.0),
        }
    }
}
