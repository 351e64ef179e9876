//! The command's arguments, and its steps: attach, wait, print.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use starvelab_common::flags::duration;
use starvelab_common::terminal::print;
use starvelab_inspect::{Diagnosis, Finding, Frame, Kind, Options, WorkerState};

use crate::deadline::{self, LONGEST_READ};
use crate::report::Report;
use crate::snapshot::{Program, Snapshot};
use crate::watch::Watch;
use crate::{processes, terminal};

pub const EXIT_CODES: &str =
    "Exits with 0 if it found nothing, 1 if it has findings, and 2 if it could not judge.";

/// Long enough for many short blocks to add up to a finding.
const DEFAULT_WATCH: Duration = Duration::from_secs(3);
/// By default, the watch ends once a fault has lasted this long.
const LASTING_FAULT_MS: u64 = 500;
/// Where no worker can be watched, this is enough for the threads' states and their CPU time.
const SHORT_WATCH: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// A process id, or the name of a running program
    #[arg(value_name = "PID|NAME")]
    process: String,

    /// Watch for this long; Ctrl-C ends it early [default: until there is an answer, 3s at most]
    #[arg(long = "for", value_name = "DURATION", value_parser = duration("200ms", "24h"))]
    duration: Option<Duration>,

    /// Print the diagnosis as JSON, in the format of /diagnosis
    #[arg(long)]
    json: bool,

    /// The program's debug data, or an unstripped copy of the same build
    #[arg(long, value_name = "FILE")]
    debug_file: Option<PathBuf>,
}

impl Arguments {
    /// `point_at` chooses the frame that a finding names, if it accepts any.
    pub fn attach(
        &self,
        program: Program,
        point_at: Option<fn(&Frame) -> bool>,
    ) -> anyhow::Result<Watch> {
        let options =
            Options { debug_file: self.debug_file.clone(), point_at, ..Options::default() };
        let wanted = self.process.clone();
        let watch = deadline::within(LONGEST_READ, "/proc", move || processes::find(&wanted))
            .and_then(|pid| Watch::start(pid, options, program));
        if let (Err(error), true) = (&watch, self.json) {
            let mut nothing = Diagnosis::default();
            nothing.limits.push(format!("{error:#}"));
            print(serde_json::to_string(&nothing)?)?;
        }
        watch
    }

    /// Blocks for as long as `--for` says or, without it, until there is an answer.
    pub fn wait_for_answer(&self, watch: &Watch) -> anyhow::Result<Report> {
        self.wait(watch, has_answer)
    }

    /// The same, but without `--for` only a signal or the end of the process ends it.
    pub fn wait_until_stopped(&self, watch: &Watch) -> anyhow::Result<Report> {
        self.wait(watch, |_| false)
    }

    fn wait(&self, watch: &Watch, is_enough: fn(&Snapshot) -> bool) -> anyhow::Result<Report> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        loop {
            let snapshot = watch.snapshot();
            let is_over = match self.duration {
                Some(duration) => snapshot.counters.watched >= duration || snapshot.is_stale(),
                None => is_enough(&snapshot),
            };
            if is_over || snapshot.has_ended || interrupted.load(Ordering::Relaxed) {
                return Ok(Report::of_whole_watch(&snapshot));
            }
            watch.wait_for_news();
        }
    }

    pub fn print(&self, report: &Report) -> anyhow::Result<()> {
        match self.json {
            true => print(report.json()),
            false => print(terminal::render(report)),
        }
    }
}

fn has_answer(snapshot: &Snapshot) -> bool {
    let Snapshot { diagnosis, workers, counters, .. } = snapshot;
    let limit = if snapshot.coverage.can_judge() { DEFAULT_WATCH } else { SHORT_WATCH };
    // In a hang, each worker is at rest or has been blocked at one line from the start.
    let from_the_start = |finding: &&Finding| {
        finding.kind == Kind::WorkerBlocked
            && Duration::from_millis(finding.duration_ms) >= counters.watched.mul_f64(0.8)
    };
    let stuck: usize =
        diagnosis.findings.iter().filter(from_the_start).map(|one| one.threads).sum();
    let at_work = workers.iter().filter(|worker| worker.state != WorkerState::Parked).count();
    let is_hung = stuck >= at_work.max(1);
    let has_lasted = |finding: &Finding| finding.duration_ms >= LASTING_FAULT_MS;
    is_hung
        || diagnosis.findings.iter().any(has_lasted)
        || counters.watched >= limit
        || snapshot.is_stale()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{blocked_at, idle};

    #[test]
    fn a_hang_is_answered_at_once_and_a_new_fault_is_watched_for_a_while() {
        let answers = |watched_ms, lasted_ms: Option<u64>| {
            let mut snapshot = idle();
            snapshot.counters.watched = Duration::from_millis(watched_ms);
            snapshot.diagnosis.findings.extend(lasted_ms.map(|lasted_ms| {
                let mut finding = blocked_at(7, lasted_ms);
                (finding.duration_ms, finding.threads) = (lasted_ms, 1);
                finding
            }));
            has_answer(&snapshot)
        };
        assert!(answers(120, Some(120)));
        assert!(!answers(1000, Some(120)) && answers(1400, Some(520)));
        assert!(!answers(2900, None) && answers(3000, None));
    }
}
