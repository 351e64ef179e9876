//! The server of `--pid`, watched from outside as `diagnose` does it.

use std::sync::Arc;
use std::time::Duration;

use starvelab_diagnose::{Program, Report, Runtime, Watch};
use starvelab_inspect::{Diagnosis, Frame, Options};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::exposition::Scrape;
use super::snapshot_metrics::metrics_text;
use crate::measure::process::{ProcessTree, holds_a_listener};

/// Chooses the frame that a finding names, if it accepts any.
pub type PointAt = fn(&Frame) -> bool;

#[derive(Clone)]
pub struct Inspection {
    root: u32,
    watch: Watch,
    /// The last reading, and the CPU time of all the processes since the first.
    cpu: Arc<Mutex<(ProcessTree, Duration)>>,
}

impl Inspection {
    /// Samples the stacks of the process that listens: `root` may be a launcher, such as npm or uv.
    pub async fn start(root: u32, point_at: PointAt) -> anyhow::Result<Self> {
        let tree = ProcessTree::read(root).await?;
        let listeners = tree.pids().into_iter().filter(|pid| holds_a_listener(*pid));
        let pid = listeners.min().unwrap_or(root);
        let options = Options { point_at: Some(point_at), ..Options::default() };
        let watch =
            spawn_blocking(move || Watch::start(pid, options, Program::Starvelab)).await??;
        Ok(Self { root, watch, cpu: Arc::new(Mutex::new((tree, Default::default()))) })
    }

    pub fn runtime(&self) -> Option<Runtime> {
        self.watch.snapshot().process.runtime
    }

    /// A warning, if its workers cannot be seen.
    pub fn why_no_diagnosis(&self) -> Option<String> {
        let snapshot = self.watch.snapshot();
        let limits = || Report::of_now(&snapshot).diagnosis.limits.join(" ");
        (!snapshot.can_judge()).then(|| format!("--pid cannot name a line here. {}", limits()))
    }

    pub fn diagnosis(&self) -> Diagnosis {
        Report::of_now(&self.watch.snapshot()).diagnosis
    }

    /// The CPU time and the threads are those of all its processes.
    pub(super) async fn metrics(&self) -> anyhow::Result<Scrape> {
        let (last, total) = &mut *self.cpu.lock().await;
        let tree = ProcessTree::read(self.root).await?;
        *total += tree.cpu_time_since(last);
        let mut snapshot = Arc::unwrap_or_clone(self.watch.snapshot());
        snapshot.counters.cpu_time = *total;
        snapshot.counters.threads = tree.threads.unwrap_or_default() as usize;
        if tree.pids().len() > 1 {
            snapshot.counters.memory_bytes = None;
        }
        *last = tree;
        Ok(Scrape(metrics_text(&snapshot)))
    }
}
