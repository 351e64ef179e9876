//! From a run's raw readings to its figures.

use std::collections::BTreeMap;

use super::{STANDARD_METRICS, Scrape, Selector};
use crate::measure::report::{Capacity, MetricSummary, Sample, VariantResult};
use starvelab_common::figures::round;

/// CPU time is counted in ticks of 10 ms, so a rate over less than this would be noise.
const SHORTEST_STEP_S: f64 = 0.25;
/// Starvation that lasted less than this says little about capacity.
const SHORTEST_STARVATION_S: f64 = 1.5;

#[derive(Clone)]
pub struct Reading {
    pub at_s: f64,
    pub values: BTreeMap<String, f64>,
}

impl Reading {
    pub fn new(at_s: f64, scrape: &Scrape, selectors: &BTreeMap<String, Selector>) -> Self {
        let read = |(name, selector): (&String, _)| Some((name.clone(), scrape.read(selector)?));
        let mut values: BTreeMap<_, _> = selectors.iter().filter_map(read).collect();
        // A probe has this where its service has a coarser figure under the usual name.
        let exact_cpu = "starvelab_cpu_seconds_total".parse().expect("a selector");
        values.extend(read((&"cpu_seconds".into(), &exact_cpu)));
        Self { at_s, values }
    }

    fn get(&self, name: &str) -> Option<f64> {
        self.values.get(name).copied()
    }

    /// The pool that has no thread to spare, and its size.
    fn exhausted_pool(&self) -> Option<(&'static str, f64)> {
        if self.get("pool_threads").is_some() {
            return None; // A pool that grows has no one capacity.
        }
        if self.get("workers_blocked")? >= self.get("workers")? {
            return Some(("workers", self.get("workers")?));
        }
        (self.get("offloads_waiting")? > 1.0)
            .then_some(("blocking threads", self.get("offloads_running")?))
    }
}

/// Two readings in a row.
type Step<'a> = &'a [Reading; 2];

fn seconds([before, after]: Step) -> f64 {
    after.at_s - before.at_s
}

fn increase([before, after]: Step, name: &str) -> Option<f64> {
    // A series appears when first counted, and starts again from 0 after a restart.
    let (before, after) = (before.get(name).unwrap_or(0.0), after.get(name)?);
    Some(if after >= before { after - before } else { after })
}

fn total(steps: &[Step], name: &str) -> Option<f64> {
    steps.iter().filter_map(|step| increase(step, name)).reduce(|sum, more| sum + more)
}

fn per_second(steps: &[Step], name: &str) -> Option<f64> {
    Some(total(steps, name)? / steps.iter().copied().map(seconds).sum::<f64>())
}

fn cpu_percent(steps: &[Step]) -> Option<f64> {
    per_second(steps, "cpu_seconds").map(|share| round(100.0 * share))
}

fn backend_ms(steps: &[Step]) -> Option<f64> {
    let queries = total(steps, "backend_queries").filter(|queries| *queries > 0.0)?;
    Some(round(1000.0 * total(steps, "backend_seconds")? / queries))
}

pub fn summarize(selectors: &BTreeMap<String, Selector>, readings: &[Reading]) -> VariantResult {
    let steps: Vec<Step> = readings.array_windows().collect();
    let summary = |(name, selector): (&String, &Selector)| {
        let values = || readings.iter().filter_map(|reading| reading.get(name));
        let summary = MetricSummary {
            peak: round(values().reduce(f64::max)?),
            last: round(values().next_back()?),
            increase: total(&steps, name).filter(|_| selector.is_counter()).map(round),
            standard: STANDARD_METRICS.iter().any(|(standard, _)| standard == name),
        };
        Some((name.clone(), summary))
    };
    let sample = |step: &Step| Sample {
        at_s: round(step[1].at_s),
        cpu_percent: cpu_percent(&[step]),
        backend_ms: backend_ms(&[step]),
        metrics: step[1].values.iter().map(|(name, value)| (name.clone(), round(*value))).collect(),
    };

    let metrics: BTreeMap<_, _> = selectors.iter().filter_map(summary).collect();
    let peak = |name| metrics.get(name).map(|metric| metric.peak);
    VariantResult {
        cpu_percent: cpu_percent(&steps),
        peak_threads: peak("threads").map(|threads| threads as u64),
        peak_memory_mb: peak("memory_bytes").map(|bytes| round(bytes / 1e6)),
        context_switches_per_s: per_second(&steps, "context_switches").map(round),
        backend_ms: backend_ms(&steps),
        capacity: capacity(&steps),
        timeline: steps
            .iter()
            .filter(|step| seconds(step) >= SHORTEST_STEP_S)
            .map(sample)
            .collect(),
        metrics,
        ..VariantResult::default()
    }
}

/// Little's law beside what the subject really got done while its pool was exhausted.
fn capacity(steps: &[Step]) -> Option<Capacity> {
    let is_starved = |step: &Step| step.iter().all(|reading| reading.exhausted_pool().is_some());
    let starved: Vec<Step> = steps.iter().copied().filter(is_starved).collect();
    if starved.iter().copied().map(seconds).sum::<f64>() < SHORTEST_STARVATION_S {
        return None;
    }
    let pools = starved.iter().filter_map(|step| step[1].exhausted_pool());
    let (pool, threads) = pools.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let latency_ms = backend_ms(&starved).filter(|latency| *latency > 0.0)?;
    Some(Capacity {
        pool: pool.into(),
        threads: threads as u64,
        latency_ms,
        predicted_per_s: round(1000.0 * threads / latency_ms),
        measured_per_s: round(per_second(&starved, "backend_queries")?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summarize_seconds(names: &[&str], rows: &[&[f64]]) -> VariantResult {
        let selectors =
            STANDARD_METRICS.iter().map(|(name, text)| (name.to_string(), text.parse().unwrap()));
        let reading = |(second, row): (u8, &&[f64])| Reading {
            at_s: second.into(),
            values: names.iter().map(|name| name.to_string()).zip(row.iter().copied()).collect(),
        };
        summarize(&selectors.collect(), &(0..).zip(rows).map(reading).collect::<Vec<_>>())
    }

    #[test]
    fn a_counter_is_followed_across_a_restart_and_what_is_missing_is_not_zero() {
        let result = summarize_seconds(&["cpu_seconds"], &[&[5.0], &[5.5], &[0.3]]);
        assert_eq!(result.cpu_percent, Some(40.0));
        assert_eq!((result.peak_threads, result.backend_ms), (None, None));
    }

    #[test]
    fn capacity_counts_only_the_time_that_the_pool_was_exhausted() {
        let names = ["workers", "workers_blocked", "backend_queries", "backend_seconds"];
        let rows: [&[f64]; 5] = [
            &[4., 0., 0., 0.],
            &[4., 4., 5., 1.],
            &[4., 4., 24., 4.8],
            &[4., 4., 43., 8.6],
            &[4., 1., 45., 9.],
        ];
        let capacity = summarize_seconds(&names, &rows).capacity.unwrap();
        assert_eq!((capacity.predicted_per_s, capacity.measured_per_s), (20.0, 19.0));
    }
}
