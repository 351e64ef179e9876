//! Logs from a thread of its own: a stuck log pipe blocks that thread, and not the sampler.

use std::collections::HashMap;
use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use starvelab_inspect::{Finding, Kind};

use crate::threads::spawn;

/// A finding that lasts, or keeps coming back, is logged once in this time.
const REPEAT_AFTER: Duration = Duration::from_secs(60);
/// And no more than this many different ones.
const MAX_WARNINGS: usize = 16;

pub(super) struct Log {
    lines: SyncSender<Line>,
    recent: HashMap<(Kind, Option<String>, Option<String>), Instant>,
}

enum Line {
    Limit(String),
    Finding(Box<Finding>),
}

impl Log {
    pub fn start() -> io::Result<Self> {
        let (lines, queue) = mpsc::sync_channel(MAX_WARNINGS);
        spawn("probe-log", || queue.into_iter().for_each(write))?;
        Ok(Self { lines, recent: HashMap::new() })
    }

    pub fn limit(&self, limit: &str) {
        let _ = self.lines.try_send(Line::Limit(limit.to_owned()));
    }

    pub fn finding(&mut self, finding: &Finding, now: Instant) {
        self.recent.retain(|_, logged| now - *logged < REPEAT_AFTER);
        // A busy thread is caught at another line each time.
        let location = finding.location().filter(|_| finding.kind != Kind::WorkerBusy);
        let key = (finding.kind, finding.route.clone(), location);
        if self.recent.len() < MAX_WARNINGS && !self.recent.contains_key(&key) {
            self.recent.insert(key, now);
            let _ = self.lines.try_send(Line::Finding(Box::new(finding.clone())));
        }
    }
}

fn write(line: Line) {
    match line {
        Line::Limit(limit) => tracing::warn!(target: "starvelab_probe", "{limit}"),
        Line::Finding(finding) => tracing::warn!(
            target: "starvelab_probe",
            kind = finding.kind.as_str(),
            route = finding.route.as_deref(),
            file = finding.file.as_deref(),
            line = finding.line,
            "{}",
            finding.summary,
        ),
    }
}
