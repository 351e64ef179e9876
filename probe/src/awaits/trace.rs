//! What one traced poll showed, and what has woken the future since.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Instant;

use starvelab_inspect::steps::{Await, Awaited};

use super::relay::{UNKNOWN_BRANCH, Wakeups};

pub(crate) struct Trace {
    pub made: Instant,
    wakeups: Wakeups,
    named: OnceLock<Named>,
}

struct Named {
    /// The main one first.
    branches: Vec<(usize, Arc<Await>)>,
    since: Instant,
}

impl Trace {
    pub(super) fn new(wakeups: Wakeups, made: Instant) -> Self {
        Self { made, wakeups, named: OnceLock::new() }
    }

    /// `before` is the trace of the future's wait just before this one.
    pub(super) fn name(&self, mut branches: Vec<(usize, Arc<Await>)>, before: Option<&Self>) {
        branches.sort_by_key(|(_, at)| (at.awaited, Reverse(at.own_frames().count())));
        if branches.is_empty() {
            branches.push((UNKNOWN_BRANCH, Arc::new(Await::nothing())));
        }
        let tried_again = before.filter(|before| {
            before.timed_out() && before.at().is_some_and(|at| at.place() == branches[0].1.place())
        });
        let since = tried_again.map_or(self.made, Self::since);
        let _ = self.named.set(Named { branches, since });
    }

    /// The await that says the most: of a lock and the timer of its timeout, the lock. `None` until
    /// the stacks have their names.
    pub fn at(&self) -> Option<&Arc<Await>> {
        Some(&self.named.get()?.branches[0].1)
    }

    /// Since when the future is known to have been there, through any timeouts and retries.
    pub fn since(&self) -> Instant {
        self.named.get().map_or(self.made, |named| named.since)
    }

    pub fn was_woken(&self) -> bool {
        self.wakeups.any()
    }

    /// Whether a timer woke the future, and what it waited for did not.
    pub fn timed_out(&self) -> bool {
        self.timers().any(|(branch, _)| self.wakeups.has(*branch))
            && self.named.get().is_some_and(|named| !self.wakeups.has(named.branches[0].0))
    }

    /// Whether the service's own code waits for the next event, and limits that wait.
    pub fn is_long_poll(&self) -> bool {
        self.at().is_some_and(|at| matches!(at.awaited, Awaited::Message | Awaited::Notification))
            && self.timers().any(|(_, timer)| timer.stack.innermost_own_frame().is_some())
    }

    fn timers(&self) -> impl Iterator<Item = &(usize, Arc<Await>)> {
        let branches = self.named.get().into_iter().flat_map(|named| &named.branches);
        branches.filter(|(_, at)| at.awaited == Awaited::Timer)
    }

    /// For a spurious poll, which replaces the wakers that the traced one left.
    pub(super) fn relay(&self, waker: &Waker) -> Waker {
        self.wakeups.relay(UNKNOWN_BRANCH, waker).into()
    }
}
