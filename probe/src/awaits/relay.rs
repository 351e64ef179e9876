//! Wakers that note which of them was woken, and pass the wake-up on.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Wake, Waker};

/// A future can wait for several things at once, as in `select!` or `timeout`. Each is a *branch*.
pub(super) const MAX_BRANCHES: usize = 32;
/// Stands for any branch that has no number of its own.
pub(super) const UNKNOWN_BRANCH: usize = MAX_BRANCHES;

/// The branches of one future that have been woken, a bit for each.
#[derive(Clone, Default)]
pub(super) struct Wakeups(Arc<AtomicU64>);

impl Wakeups {
    pub fn relay(&self, branch: usize, waker: &Waker) -> Arc<Relay> {
        Arc::new(Relay { wakeups: self.clone(), branch, waker: waker.clone() })
    }

    pub fn note(&self, branch: usize) {
        self.0.fetch_or(1 << branch, Release);
    }

    pub fn any(&self) -> bool {
        self.0.load(Acquire) != 0
    }

    pub fn has(&self, branch: usize) -> bool {
        self.0.load(Acquire) & (1 << branch) != 0
    }
}

pub(super) struct Relay {
    wakeups: Wakeups,
    branch: usize,
    waker: Waker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wakeups.note(self.branch);
        self.waker.wake_by_ref();
    }
}
