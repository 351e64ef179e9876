//! `#[tokio::main]`'s own future runs on no worker, and blocking there is often harmless. It is a
//! stall when that future is also the one that accepts connections.

use std::time::{Duration, Instant};

use super::Hold;
use super::assign::TOKIO;
use super::thread::{Activity, Budget, Watched};
use crate::Kind;
use crate::platform::{self, ThreadId};
use crate::slots::Note;
use crate::stacks::{Reader, Role};

/// A connection must have waited this long, so that the worker which takes it is not just late.
const UNACCEPTED: Duration = Duration::from_millis(150);

pub(super) struct MainTask {
    thread: ThreadId,
    watched: Watched,
    queue_since: Option<Instant>,
}

impl MainTask {
    pub fn new(thread: ThreadId) -> Self {
        Self { thread, watched: Watched::new(thread, true), queue_since: None }
    }

    /// `workers_idle` says that a worker would have accepted the connections, were it their job.
    pub fn look(
        &mut self,
        reader: &mut Reader,
        listeners: &[i32],
        workers_idle: bool,
        now: Instant,
    ) -> Option<Hold> {
        let queue_since = self.queue_since.take();
        if !workers_idle || platform::accept_queue(listeners)? == 0 {
            self.watched.rest();
            return None;
        }
        let waited = now - *self.queue_since.insert(queue_since.unwrap_or(now));
        let mut budget = Budget { reader: Some(reader), stacks: 1 };
        let seen = self.watched.look(Note::default(), now, &mut budget)?;
        let Activity::Asleep { detail: Some(asleep), .. } = seen.activity else {
            return None;
        };
        (asleep.stack.role == Role::MainTask && waited >= UNACCEPTED).then_some(Hold {
            kind: Kind::WorkerBlocked,
            thread: self.thread,
            route: None,
            pool: TOKIO.into(),
            lasted: seen.lasted,
            stack: Some(asleep.stack),
            wait: Some((asleep.wait, asleep.call)),
            stops_io: false,
        })
    }
}
