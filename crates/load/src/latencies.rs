//! The percentiles of many durations, in constant memory.

use std::time::Duration;

use hdrhistogram::Histogram;

pub struct Latencies {
    micros: Histogram<u64>,
}

impl Latencies {
    pub fn new(significant_digits: u8) -> Self {
        Self { micros: Histogram::new(significant_digits).expect("at most 5 digits") }
    }

    pub fn record(&mut self, took: Duration) {
        self.micros.record(took.as_micros() as u64).expect("the histogram grows to fit");
    }

    pub fn count(&self) -> u64 {
        self.micros.len()
    }

    pub fn percentile_ms(&self, percentile: f64) -> Option<f64> {
        (self.count() > 0).then(|| self.micros.value_at_percentile(percentile) as f64 / 1000.0)
    }
}
