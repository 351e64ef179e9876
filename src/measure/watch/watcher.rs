//! Samples a subject's metrics and findings while a load runs.

use std::collections::BTreeMap;
use std::time::Duration;

use starvelab_probe::{Finding, Kind};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::summary::{Reading, summarize};
use super::{ProbeClient, Selector, selectors};
use crate::measure::report::VariantResult;
use starvelab_load::slice_of;

const MAX_FINDINGS: usize = 16;

pub struct Watcher {
    stop: CancellationToken,
    task: AbortOnDropHandle<Notes>,
}

struct Notes {
    probe: ProbeClient,
    start: Instant,
    selectors: BTreeMap<String, Selector>,
    readings: Vec<Reading>,
    findings: Option<Vec<Finding>>,
}

impl Watcher {
    /// Takes a first reading, and goes on reading for a run of about `duration`.
    pub async fn start(
        probe: ProbeClient,
        own_metrics: &BTreeMap<String, Selector>,
        duration: Duration,
    ) -> anyhow::Result<Self> {
        let mut notes = Notes {
            probe,
            start: Instant::now(),
            selectors: selectors(own_metrics),
            readings: Vec::new(),
            findings: None,
        };
        notes.read_metrics().await?;

        let stop = CancellationToken::new();
        let task = tokio::spawn(notes.keep_reading(slice_of(duration), stop.clone()));
        Ok(Self { stop, task: AbortOnDropHandle::new(task) })
    }

    /// Takes a last reading, and gives the parts of a result that come from the subject.
    pub async fn finish(self) -> VariantResult {
        self.stop.cancel();
        let mut notes = self.task.await.expect("the watcher does not panic");
        notes
            .findings
            .iter_mut()
            .for_each(|all| all.sort_by_key(|found| std::cmp::Reverse(found.time_lost_ms)));
        VariantResult { diagnosis: notes.findings, ..summarize(&notes.selectors, &notes.readings) }
    }
}

impl Notes {
    async fn keep_reading(mut self, every: Duration, stop: CancellationToken) -> Self {
        let mut ticks = interval_at(self.start + every, every);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while !stop.is_cancelled() {
            stop.run_until_cancelled(ticks.tick()).await;
            // A subject that an event has killed leaves a gap in the timeline.
            // So does a probe whose sampler has ended: that it finds nothing means nothing.
            if self.read_metrics().await.is_ok_and(|reading| reading.values.contains_key("workers"))
            {
                self.read_findings().await.ok();
            }
        }
        self
    }

    async fn read_metrics(&mut self) -> anyhow::Result<&Reading> {
        let scrape = self.probe.metrics().await?;
        let at_s = self.start.elapsed().as_secs_f64();
        Ok(self.readings.push_mut(Reading::new(at_s, &scrape, &self.selectors)))
    }

    /// Keeps one finding for each cause, as it stood at its worst.
    async fn read_findings(&mut self) -> anyhow::Result<()> {
        let current = self.probe.diagnosis().await?.findings;
        let seen = self.findings.get_or_insert_default();
        for found in current {
            let is_same = |other: &Finding| {
                // A computation moves from line to line, and is still one fault.
                (other.kind, &other.route) == (found.kind, &found.route)
                    && (found.kind == Kind::WorkerBusy
                        || (&other.file, other.line) == (&found.file, found.line))
            };
            match seen.iter().position(is_same) {
                Some(index) if seen[index].time_lost_ms < found.time_lost_ms => seen[index] = found,
                None if seen.len() < MAX_FINDINGS => seen.push(found),
                _ => {}
            }
        }
        Ok(())
    }
}
