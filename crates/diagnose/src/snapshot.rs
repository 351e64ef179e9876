//! What is known of a watched process at one moment, as plain data.

use std::time::Instant;

use starvelab_inspect::{Counters, Coverage, Diagnosis, Inspector, Overview, WorkerSample};

use crate::deadline::LONGEST_READ;
use crate::runtime::Runtime;

#[derive(Clone)]
pub struct Snapshot {
    pub process: Identity,
    /// Its `limits` are the engine's alone. A `Report` adds what to do about them.
    pub diagnosis: Diagnosis,
    pub workers: Vec<WorkerSample>,
    pub counters: Counters,
    pub coverage: Coverage,
    pub overview: Overview,
    /// The process has exited, and all else is from its last sample.
    pub has_ended: bool,
    pub taken: Instant,
}

/// What does not change during a watch.
#[derive(Clone)]
pub struct Identity {
    pub pid: u32,
    pub name: String,
    pub runtime: Option<Runtime>,
    /// Each one's id and name, if the process may be only a launcher.
    pub children: Vec<(u32, String)>,
    pub watched_by: Program,
}

/// Which program is running, for the commands that it suggests.
#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Starvelab,
    /// `starvelab-diagnose`, which has no subcommands.
    Diagnose,
}

impl Program {
    pub(crate) fn command(self) -> &'static str {
        match self {
            Self::Starvelab => "starvelab diagnose",
            Self::Diagnose => "starvelab-diagnose",
        }
    }
}

impl Snapshot {
    pub(crate) fn take(process: &Identity, inspector: &Inspector, has_ended: bool) -> Self {
        Self {
            process: process.clone(),
            diagnosis: inspector.diagnosis(),
            workers: inspector.workers(),
            counters: inspector.counters(),
            coverage: inspector.coverage(),
            overview: inspector.overview(),
            has_ended,
            taken: Instant::now(),
        }
    }

    /// Whether having no finding means anything.
    pub fn can_judge(&self) -> bool {
        self.coverage.can_judge() && !self.has_ended && !self.is_stale()
    }

    /// The kernel can hold up a reader for as long as the process itself is stuck in it.
    pub(crate) fn is_stale(&self) -> bool {
        self.taken.elapsed() > LONGEST_READ
    }
}
