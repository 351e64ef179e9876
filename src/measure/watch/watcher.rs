//! Reads a server's metrics and findings while a load runs.

use std::collections::BTreeMap;
use std::time::Duration;

use starvelab_common::figures::round;
use starvelab_load::slice_of;
use starvelab_probe::{Finding, Kind, Note};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::exposition::{Scrape, Selector};
use super::findings::{FindingLog, requests_ended};
use super::metrics::{MetricValues, with_standard};
use super::observer::Observer;
use super::summary::summarize;
use crate::measure::report::VariantResult;

pub struct Watcher {
    stop: CancellationToken,
    task: AbortOnDropHandle<VariantResult>,
}

/// What has been read so far.
struct Recording {
    observer: Observer,
    start: Instant,
    own_metrics: BTreeMap<String, Selector>,
    values: Vec<MetricValues>,
    first_scrape: Scrape,
    last_scrape: Scrape,
    findings: FindingLog,
    /// The latest of each kind.
    notes: BTreeMap<String, Note>,
    /// `None` until a diagnosis has been read during the load.
    limits: Option<Vec<String>>,
}

impl Watcher {
    /// Takes a first reading, and goes on reading for a run of about `duration`.
    pub async fn start(
        observer: Observer,
        own_metrics: &BTreeMap<String, Selector>,
        duration: Duration,
    ) -> anyhow::Result<Self> {
        let findings = FindingLog::after(observer.diagnosis().await?);
        let scrape = observer.metrics().await?;
        let recording = Recording {
            observer,
            start: Instant::now(),
            own_metrics: own_metrics.clone(),
            values: vec![MetricValues::new(0.0, &scrape, &with_standard(own_metrics))],
            first_scrape: scrape.clone(),
            last_scrape: scrape,
            findings,
            notes: BTreeMap::new(),
            limits: None,
        };
        let stop = CancellationToken::new();
        let task = tokio::spawn(recording.keep_reading(slice_of(duration), stop.clone()));
        Ok(Self { stop, task: AbortOnDropHandle::new(task) })
    }

    /// Takes a last reading, and gives the parts of a result that come from the server.
    pub async fn finish(self) -> VariantResult {
        self.stop.cancel();
        self.task.await.expect("the watcher does not panic")
    }
}

impl Recording {
    async fn keep_reading(mut self, every: Duration, stop: CancellationToken) -> VariantResult {
        let mut ticks = interval_at(self.start + every, every);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let is_last = stop.run_until_cancelled(ticks.tick()).await.is_none();
            // A server that is down leaves a gap in the timeline.
            if self.read().await.is_err() && stop.is_cancelled() || is_last {
                return self.into_result();
            }
        }
    }

    async fn read(&mut self) -> anyhow::Result<()> {
        self.last_scrape = self.observer.metrics().await?;
        let at_s = self.start.elapsed().as_secs_f64();
        let values = MetricValues::new(at_s, &self.last_scrape, &with_standard(&self.own_metrics));
        // Where no worker is seen, as by a probe that has stopped, silence means nothing.
        let is_sampling = values.get("workers").is_some();
        self.values.push(values);
        if is_sampling {
            let diagnosis = self.observer.diagnosis().await?;
            self.limits = Some(diagnosis.limits.clone());
            self.notes.extend(diagnosis.notes.iter().map(|note| (note.kind.clone(), note.clone())));
            self.findings.add(diagnosis);
        }
        Ok(())
    }

    fn into_result(self) -> VariantResult {
        let (first, last) = (&self.first_scrape, &self.last_scrape);
        let findings = self.findings.finish(first, last);
        let summary = summarize(&self.own_metrics, &self.values);
        let blocked_s = summary.increase("workers_blocked_seconds");
        VariantResult {
            blocked_ms_each: blocked_s.and_then(|all| blocked_ms_each(all, &findings, first, last)),
            diagnosis: self.limits.is_some().then_some(findings),
            notes: self.notes.into_values().collect(),
            probe_limits: self.limits.unwrap_or_default(),
            from_outside: self.observer.is_outside(),
            ..summary
        }
    }
}

/// The blocked time for each request, if all of it was found on one route.
fn blocked_ms_each(
    blocked_s: f64,
    findings: &[Finding],
    first: &Scrape,
    last: &Scrape,
) -> Option<f64> {
    let mut blocking = findings.iter().filter(|found| found.kind == Kind::WorkerBlocked);
    let route = blocking.next()?.route.as_ref()?;
    let requests = requests_ended(route, first, last);
    (blocking.all(|found| found.route.as_ref() == Some(route)) && requests > 0.0)
        .then(|| round(1000.0 * blocked_s / requests))
}
