//! The `burst` experiment: queue many items at once, each of which waits, and time them all.

mod pool;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use serde::Serialize;
use starvelab_pool::{GoalChange, Limits, Reason};
use tokio::sync::mpsc;

use self::pool::{AnyPool, ThreadHistory};
use crate::lab::executor::ExecutorKind;

/// The slowest rule adds a thread a second, so a pool that is silent for this long is stuck.
const DEADLOCK_AFTER: Duration = Duration::from_secs(10);
const TIMELINE_STEPS: u32 = 10;

/// How each item waits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// Block on a timer: Task.Delay(d).Result, or block_on
    Result,
    /// Await a timer: await Task.Delay(d)
    Await,
    /// Put the thread to sleep: Thread.Sleep(d)
    Sleep,
    /// Await a sleep on another thread: await Task.Run(..), or spawn_blocking
    OffloadSleep,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Experiment {
    pub executor: ExecutorKind,
    pub style: Style,
    pub items: usize,
    pub delay_ms: u64,
    /// Tokio takes only the processors from these, as its workers.
    #[serde(skip)]
    pub limits: Limits,
}

#[derive(Debug, Serialize)]
pub struct BurstResult {
    #[serde(flatten)]
    pub experiment: Experiment,
    /// The .NET-style pool's limits, if it ran the burst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<Limits>,
    pub total_ms: u64,
    /// With a thread for every item, or none needed, they all wait side by side.
    pub ideal_ms: u64,
    pub ratio: f64,
    pub peak_threads: usize,
    pub injections: BTreeMap<Reason, u64>,
    pub timeline: Vec<TimelineRow>,
    pub goal_changes: Vec<GoalChange>,
}

#[derive(Debug, Serialize)]
pub struct TimelineRow {
    pub at_ms: u64,
    pub threads: usize,
    pub items_done: usize,
}

impl Experiment {
    /// Runs the burst, and calls `item_done` as each item ends.
    #[expect(clippy::disallowed_methods, reason = "blocking is the experiment")]
    pub async fn run(self, item_done: impl Fn()) -> anyhow::Result<BurstResult> {
        let delay = Duration::from_millis(self.delay_ms);
        let threads = ThreadHistory::default();
        let (pool, _runtime) = AnyPool::start(self.executor, self.limits, &threads)?;
        let pool = Arc::new(pool);
        let (done, mut finished) = mpsc::unbounded_channel();

        let start = Instant::now();
        for _ in 0..self.items {
            let (inner, done) = (pool.clone(), done.clone());
            pool.spawn(async move {
                match self.style {
                    Style::Result => inner.block_on(inner.sleep(delay)),
                    Style::Await => inner.sleep(delay).await,
                    Style::Sleep => std::thread::sleep(delay),
                    Style::OffloadSleep => inner.offload(move || std::thread::sleep(delay)).await,
                }
                done.send(start.elapsed()).ok();
            });
        }

        let mut ends = Vec::with_capacity(self.items);
        while ends.len() < self.items {
            let Ok(Some(end)) = tokio::time::timeout(delay + DEADLOCK_AFTER, finished.recv()).await
            else {
                bail!(
                    "the pool is deadlocked after {} of {} items: each of its {} threads waits for \
                     a timer that needs a thread, and it can have no more (see --max-threads)",
                    ends.len(),
                    self.items,
                    threads.at(Instant::now())
                );
            };
            ends.push(end);
            item_done();
        }

        let total = ends.iter().copied().max().unwrap_or_default();
        let row = |step| {
            let at = total * step / TIMELINE_STEPS;
            TimelineRow {
                at_ms: at.as_millis() as u64,
                threads: threads.at(start + at),
                items_done: ends.iter().filter(|end| **end <= at).count(),
            }
        };
        Ok(BurstResult {
            experiment: self,
            pool: pool.dotnet().map(|_| self.limits),
            total_ms: total.as_millis() as u64,
            ideal_ms: self.delay_ms,
            ratio: (total.div_duration_f64(delay) * 100.0).round() / 100.0,
            peak_threads: threads.peak(),
            injections: pool.dotnet().map(|pool| pool.injections()).unwrap_or_default(),
            timeline: (1..=TIMELINE_STEPS).map(row).collect(),
            goal_changes: pool.dotnet().map(|pool| pool.goal_changes()).unwrap_or_default(),
        })
    }
}
