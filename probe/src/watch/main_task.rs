//! `#[tokio::main]`'s own future runs on no worker, and blocking there is often harmless. It is a
//! stall when that future is also the one that accepts connections.

use std::time::Instant;

use starvelab_inspect::Kind;
use starvelab_inspect::steps::UNACCEPTED;

use super::assign::TOKIO;
use super::tracker::ThreadTracker;
use crate::platform;
use crate::samples::{Activity, CurrentWork, Role, Stall, ThreadId};

pub(super) struct MainTask {
    thread: ThreadId,
    queue_since: Option<Instant>,
}

impl MainTask {
    pub fn new(thread: ThreadId) -> Self {
        Self { thread, queue_since: None }
    }

    /// `workers_idle` means that a worker would have accepted the connections, if a spawned task
    /// did that.
    pub fn sample(
        &mut self,
        tracker: &mut ThreadTracker,
        listeners: &[i32],
        workers_idle: bool,
        now: Instant,
    ) -> Option<Stall> {
        let queue_since = self.queue_since.take();
        if !workers_idle || platform::accept_queue(listeners)? == 0 {
            return None;
        }
        let waited = now - *self.queue_since.insert(queue_since.unwrap_or(now));
        let work = CurrentWork { thread: self.thread, ..CurrentWork::default() };
        let sampled = tracker.read(work, now)?;
        let Activity::Asleep { detail: Some(asleep), .. } = sampled.activity else {
            return None;
        };
        (asleep.stack.role == Role::MainTask && waited >= UNACCEPTED).then_some(Stall {
            kind: Kind::WorkerBlocked,
            thread: self.thread,
            pool: TOKIO.into(),
            lasted: sampled.lasted,
            stack: Some(asleep.stack),
            wait: Some((asleep.wait, asleep.call)),
            ..Stall::default()
        })
    }
}
