//! Samples another process: its workers each time, and its other threads now and then.

use std::time::Duration;

use super::threads::Threads;
use crate::rate_limit::RateLimit;
use crate::sample::ThreadSample;
use crate::stack::Role;

const MAX_SCAN_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Schedule {
    scan_limit: RateLimit,
    /// A worker has gone, as in `block_in_place`, and some other thread has taken its place.
    worker_is_missing: bool,
    scanned_all: bool,
}

impl Schedule {
    /// Reads the threads that matter to the rules.
    pub fn sample(&mut self, threads: &mut Threads) -> Vec<ThreadSample> {
        let (gap, ratio) = match self.worker_is_missing {
            true => (Duration::from_millis(50), 100),
            false => (Duration::from_millis(200), 300),
        };
        let mut scan = || threads.scan(None, MAX_SCAN_TIME);
        // The first scans read debug data, so their cost says nothing about later ones.
        if !self.scanned_all {
            self.scanned_all = scan();
        } else if self.scan_limit.run(gap, ratio, scan).is_some() {
            self.worker_is_missing = false;
        }

        // A running thread may have become a worker.
        let matters = |thread: &&ThreadSample| {
            thread.is_worker() || thread.role == Some(Role::MainTask) || thread.is_running()
        };
        let wanted: Vec<_> =
            threads.iter().filter(matters).map(|thread| (thread.id, thread.is_worker())).collect();
        wanted.iter().for_each(|(id, _)| threads.locate(*id, None));
        let read = |(id, was_worker): (_, bool)| {
            threads.read_stack(id, None, None);
            threads.find_poll(id, true);
            let thread = threads.get(id);
            self.worker_is_missing |= was_worker && !thread.is_some_and(ThreadSample::is_worker);
            thread.cloned()
        };
        wanted.into_iter().filter_map(read).collect()
    }
}
