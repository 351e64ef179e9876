//! From the values read during a run to its figures.

use std::collections::BTreeMap;

use starvelab_common::figures::round;

use super::exposition::Selector;
use super::metrics::{MetricValues, with_standard};
use crate::measure::report::{Capacity, MetricSummary, Sample, VariantResult};

/// CPU time is counted in ticks of 10 ms, so a rate over less than this would be noise.
const SHORTEST_INTERVAL_S: f64 = 0.25;
/// Starvation that lasted less than this says little about capacity.
const SHORTEST_STARVATION_S: f64 = 1.5;

/// The pool that has no thread to spare, and its size.
fn exhausted_pool(now: &MetricValues) -> Option<(&'static str, f64)> {
    if now.get("pool_threads").is_some() {
        return None; // A pool that grows has no one capacity.
    }
    if now.get("workers_blocked")? >= now.get("workers")? {
        return Some(("workers", now.get("workers")?));
    }
    (now.get("offloads_waiting")? > 1.0)
        .then_some(("blocking threads", now.get("offloads_running")?))
}

/// Two readings in a row.
type Interval<'a> = &'a [MetricValues; 2];

fn seconds([before, after]: Interval) -> f64 {
    after.at_s - before.at_s
}

fn increase([before, after]: Interval, name: &str) -> Option<f64> {
    // A series appears when first counted, and starts again from 0 after a restart.
    let (before, after) = (before.get(name).unwrap_or(0.0), after.get(name)?);
    Some(if after >= before { after - before } else { after })
}

fn total(intervals: &[Interval], name: &str) -> Option<f64> {
    intervals.iter().filter_map(|interval| increase(interval, name)).reduce(|sum, more| sum + more)
}

fn per_second(intervals: &[Interval], name: &str) -> Option<f64> {
    Some(total(intervals, name)? / intervals.iter().copied().map(seconds).sum::<f64>())
}

fn cpu_percent(intervals: &[Interval]) -> Option<f64> {
    per_second(intervals, "cpu_seconds").map(|share| round(100.0 * share))
}

/// How much one counter rose for each step of another.
fn mean(intervals: &[Interval], sum: &str, count: &str) -> Option<f64> {
    Some(total(intervals, sum)? / total(intervals, count).filter(|count| *count > 0.0)?)
}

fn backend_ms(intervals: &[Interval]) -> Option<f64> {
    mean(intervals, "backend_seconds", "backend_queries").map(|mean| round(1000.0 * mean))
}

/// A query that never finishes is in no mean, and shows only by its age.
fn backend_longest_ms(intervals: &[Interval]) -> Option<f64> {
    let longest = |interval: &Interval| {
        let oldest = 1000.0 * interval[1].get("backend_oldest_query_seconds")?;
        Some(round(oldest.max(backend_ms(&[interval]).unwrap_or(0.0))))
    };
    intervals.iter().filter_map(longest).reduce(f64::max).filter(|longest| *longest > 0.0)
}

pub fn sample(interval: Interval) -> Option<Sample> {
    (seconds(interval) >= SHORTEST_INTERVAL_S).then(|| Sample {
        at_s: round(interval[1].at_s),
        cpu_percent: cpu_percent(&[interval]),
        backend_ms: backend_ms(&[interval]),
        metrics: interval[1]
            .values
            .iter()
            .map(|(name, value)| (name.clone(), round(*value)))
            .collect(),
    })
}

pub fn summarize(
    own_metrics: &BTreeMap<String, Selector>,
    readings: &[MetricValues],
) -> VariantResult {
    let intervals: Vec<Interval> = readings.array_windows().collect();
    let summary = |(name, selector): (&String, &Selector)| {
        let values = || readings.iter().filter_map(|reading| reading.get(name));
        let summary = MetricSummary {
            peak: round(values().reduce(f64::max)?),
            last: round(values().next_back()?),
            increase: total(&intervals, name).filter(|_| selector.is_counter()).map(round),
            standard: !own_metrics.contains_key(name),
        };
        Some((name.clone(), summary))
    };
    let metrics: BTreeMap<_, _> = with_standard(own_metrics).iter().filter_map(summary).collect();
    let peak = |name| metrics.get(name).map(|metric| metric.peak);
    VariantResult {
        cpu_percent: cpu_percent(&intervals),
        peak_threads: peak("threads").map(|threads| threads as u64),
        peak_memory_mb: peak("memory_bytes").map(|bytes| round(bytes / 1e6)),
        context_switches_per_s: per_second(&intervals, "context_switches").map(round),
        backend_ms: backend_ms(&intervals),
        scheduling_delay_ms: mean(&intervals, "scheduling_delay_seconds", "wake_ups")
            .map(|mean| round(1000.0 * mean)),
        slow_polls_percent: mean(&intervals, "slow_polls", "polls")
            .map(|share| round(100.0 * share)),
        capacity: capacity(&intervals),
        backend_longest_ms: backend_longest_ms(&intervals),
        restarted: intervals.iter().any(|[before, after]| {
            // The start time is worked out from the boot time, which can shift by a second.
            let starts = before.get("process_start_time").zip(after.get("process_start_time"));
            starts.is_some_and(|(before, after)| after > before + 1.0)
        }),
        timeline: intervals.iter().copied().filter_map(sample).collect(),
        metrics,
        ..VariantResult::default()
    }
}

/// Little's law beside what the server really got done while its pool was exhausted.
fn capacity(intervals: &[Interval]) -> Option<Capacity> {
    let is_starved =
        |interval: &Interval| interval.iter().all(|reading| exhausted_pool(reading).is_some());
    let starved: Vec<Interval> = intervals.iter().copied().filter(is_starved).collect();
    if starved.iter().copied().map(seconds).sum::<f64>() < SHORTEST_STARVATION_S {
        return None;
    }
    let pools = starved.iter().filter_map(|interval| exhausted_pool(&interval[1]));
    let (pool, threads) = pools.max_by(|a, b| a.1.total_cmp(&b.1))?;
    // Workers that `block_in_place` has left without a thread are blocked, but wait for no query.
    let blocked_in_tasks = per_second(&starved, "workers_blocked_seconds");
    if pool == "workers" && blocked_in_tasks.is_some_and(|workers| workers < threads / 2.0) {
        return None;
    }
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
        let reading = |(second, row): (u8, &&[f64])| MetricValues {
            at_s: second.into(),
            values: names.iter().map(|name| name.to_string()).zip(row.iter().copied()).collect(),
        };
        summarize(&BTreeMap::new(), &(0..).zip(rows).map(reading).collect::<Vec<_>>())
    }

    #[test]
    fn a_counter_is_followed_across_a_restart_and_what_is_missing_is_not_zero() {
        let result = summarize_seconds(&["cpu_seconds"], &[&[5.0], &[5.5], &[0.3]]);
        assert_eq!(result.cpu_percent, Some(40.0));
        assert_eq!((result.peak_threads, result.backend_ms), (None, None));
    }

    #[test]
    fn a_query_that_has_not_finished_counts_by_its_age() {
        let names = ["backend_queries", "backend_seconds", "backend_oldest_query_seconds"];
        let result = summarize_seconds(&names, &[&[0., 0., 0.], &[20., 0.2, 0.], &[20., 0.2, 1.]]);
        assert_eq!((result.backend_ms, result.backend_longest_ms), (Some(10.0), Some(1000.0)));
    }

    #[test]
    fn a_later_start_time_is_a_restart() {
        let restarted = |to| summarize_seconds(&["process_start_time"], &[&[50.], &[to]]).restarted;
        assert_eq!([50., 51., 58.].map(restarted), [false, false, true]);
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
