//! What Prometheus sees of reports, jobs, webhooks and streams.

use prometheus::core::Collector;
use prometheus::{
    GaugeVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, Result,
};

use crate::model::{Pattern, Status};

/// In the order of [`Pattern`]'s variants.
const PATTERNS: &[&str] = &[
    "inline",
    "fire-and-forget",
    "background-queue",
    "polling",
    "webhook",
    "stream",
    "grpc",
    "workflow",
];

pub struct Metrics {
    meters: Vec<PatternMetrics>,
    pub retries: IntCounter,
    pub queue_depth: IntGaugeVec,
    pub queue_age: GaugeVec,
    pub deliveries: IntCounterVec,
    pub streams: IntGauge,
}

impl Metrics {
    pub fn register(registry: &Registry) -> Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("starvelab");
        let counters =
            |name, help, labels| add(registry, IntCounterVec::new(opts(name, help), labels));
        let gauges = |name, help, labels| add(registry, IntGaugeVec::new(opts(name, help), labels));

        let accepted = counters("jobs_accepted_total", "Reports accepted.", &["pattern"])?;
        let finished = counters(
            "jobs_finished_total",
            "Reports that completed, failed for good or were cancelled.",
            &["pattern", "status"],
        )?;
        let steps = counters(
            "job_steps_total",
            "Steps rendered, including those of attempts that failed or were abandoned.",
            &["pattern"],
        )?;
        let running = gauges("jobs_running", "Reports being rendered.", &["pattern"])?;
        let meter = |&pattern| PatternMetrics {
            accepted: accepted.with_label_values(&[pattern]),
            completed: finished.with_label_values(&[pattern, Status::Completed.name()]),
            failed: finished.with_label_values(&[pattern, Status::Failed.name()]),
            cancelled: finished.with_label_values(&[pattern, Status::Cancelled.name()]),
            steps: steps.with_label_values(&[pattern]),
            running: running.with_label_values(&[pattern]),
        };

        let retries = opts("job_retries_total", "Failed attempts that were queued again.");
        let age = opts(
            "job_queue_age_seconds",
            "How long the oldest job that is ready to run has waited.",
        );
        let streams = opts("streams_open", "Event streams that clients hold open.");
        let deliveries =
            counters("webhook_deliveries_total", "Attempts to deliver a webhook.", &["outcome"])?;
        // A series that first appears at 1 shows no rate.
        for outcome in ["delivered", "retried", "abandoned"] {
            deliveries.with_label_values(&[outcome]);
        }
        Ok(Self {
            meters: PATTERNS.iter().map(meter).collect(),
            retries: add(registry, IntCounter::with_opts(retries))?,
            queue_depth: gauges("job_queue_depth", "Jobs that wait for a worker.", &["queue"])?,
            queue_age: add(registry, GaugeVec::new(age, &["queue"]))?,
            deliveries,
            streams: add(registry, IntGauge::with_opts(streams))?,
        })
    }

    pub fn meter(&self, pattern: Pattern) -> &PatternMetrics {
        &self.meters[pattern as usize]
    }
}

fn add<C: Collector + Clone + 'static>(registry: &Registry, collector: Result<C>) -> Result<C> {
    let collector = collector?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

/// The series of one pattern.
#[derive(Clone)]
pub struct PatternMetrics {
    pub accepted: IntCounter,
    pub steps: IntCounter,
    pub running: IntGauge,
    completed: IntCounter,
    failed: IntCounter,
    cancelled: IntCounter,
}

impl PatternMetrics {
    pub fn finished(&self, status: Status) {
        match status {
            Status::Completed => self.completed.inc(),
            Status::Failed => self.failed.inc(),
            Status::Cancelled => self.cancelled.inc(),
            Status::Queued | Status::Running => {}
        }
    }
}
