//! What the command has to say of a snapshot. The terminal, the JSON and the pages all show this.

use serde::Serialize;
use starvelab_inspect::{Diagnosis, Finding};

use crate::causes::current_and_ended;
use crate::snapshot::Snapshot;
use crate::source::Source;
use crate::{limits, observed};

/// Its value is the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    NothingFound = 0,
    Findings = 1,
    CannotJudge = 2,
}

pub struct Report {
    pub pid: u32,
    pub name: String,
    pub verdict: Verdict,
    pub diagnosis: Diagnosis,
    /// What was watched and measured.
    pub observed: Vec<String>,
    /// The threads' states in the last sample.
    pub threads: Vec<String>,
}

impl Report {
    /// With the faults that go on right now.
    pub fn of_now(snapshot: &Snapshot) -> Self {
        Self::new(snapshot, snapshot.diagnosis.findings.clone())
    }

    /// With those too that have ended since the watch began.
    pub fn of_whole_watch(snapshot: &Snapshot) -> Self {
        Self::new(snapshot, current_and_ended(&snapshot.diagnosis))
    }

    fn new(snapshot: &Snapshot, findings: Vec<Finding>) -> Self {
        // In such a build, only a stall of every worker would have been a finding.
        let saw_all = snapshot.can_judge() && !snapshot.coverage.hides_block_in_place;
        let verdict = match (findings.is_empty(), saw_all) {
            (false, _) => Verdict::Findings,
            (true, true) => Verdict::NothingFound,
            (true, false) => Verdict::CannotJudge,
        };
        let mut diagnosis = snapshot.diagnosis.clone();
        (diagnosis.findings, diagnosis.limits) = (findings, limits::of(snapshot));
        Self {
            pid: snapshot.process.pid,
            name: snapshot.process.name.clone(),
            verdict,
            diagnosis,
            observed: observed::sentences(snapshot),
            threads: observed::threads(snapshot),
        }
    }

    /// What stands in place of the findings, if there are none.
    pub fn without_findings(&self) -> Option<&'static str> {
        match self.verdict {
            Verdict::Findings => None,
            Verdict::NothingFound => {
                Some("No worker was found blocked, or computing without yielding.")
            }
            Verdict::CannotJudge => Some("Whether a worker is blocked could not be judged."),
        }
    }

    /// What was measured, and proves no fault.
    pub fn notes(&self) -> Vec<String> {
        self.diagnosis.notes.iter().map(|note| note.summary.clone()).collect()
    }

    pub fn source(&self, finding: &Finding) -> Option<Source> {
        Source::around(self.pid, finding)
    }

    /// The format of `/diagnosis`, with two more lists of sentences.
    pub fn json(&self) -> serde_json::Value {
        let mut json = serde_json::json!(self.diagnosis);
        json["observed"] = self.observed.clone().into();
        json["threads"] = self.threads.clone().into();
        json
    }
}
