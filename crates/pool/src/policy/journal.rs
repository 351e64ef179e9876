//! The record of each change of the thread goal, with its reason.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::Millis;

const CHANGES_KEPT: usize = 10_000;

/// The rule that moved the goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Reason {
    CooperativeBlocking,
    Starvation,
    HillClimbing,
    Retirement,
}

impl Reason {
    /// The rules that can raise the goal.
    pub const INJECTING: [Self; 3] =
        [Self::CooperativeBlocking, Self::Starvation, Self::HillClimbing];
}

impl From<Reason> for &str {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::CooperativeBlocking => "cooperative-blocking",
            Reason::Starvation => "starvation",
            Reason::HillClimbing => "hill-climbing",
            Reason::Retirement => "retirement",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct GoalChange {
    pub at_ms: Millis,
    pub from: usize,
    pub to: usize,
    pub reason: Reason,
}

#[derive(Debug, Default)]
pub struct Journal {
    /// The latest changes, oldest first.
    pub changes: VecDeque<GoalChange>,
    /// Threads that each rule has added to the goal since the start.
    pub injections: BTreeMap<Reason, u64>,
}

impl Journal {
    pub fn record(&mut self, change: GoalChange) {
        if change.to > change.from {
            *self.injections.entry(change.reason).or_default() += (change.to - change.from) as u64;
        }
        if self.changes.len() == CHANGES_KEPT {
            self.changes.pop_front();
        }
        self.changes.push_back(change);
    }
}
