//! Samples a process: its workers each time, and its other threads now and then.

mod running;
mod thread;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::process::Process;
use crate::rate_limit::RateLimit;
use crate::sample::{ThreadId, ThreadSample};
use crate::stacks::StackReader;
use thread::Thread;

/// A scan stops reading stacks after this long, and the next one reads the rest.
const MAX_SCAN_TIME: Duration = Duration::from_millis(500);
/// Threads whose files stay open between samples, which is well within the usual limit of 1,024.
const MAX_KEPT_OPEN: usize = 256;

pub struct Sampler {
    process: Process,
    pub stacks: Option<StackReader>,
    threads: BTreeMap<ThreadId, Thread>,
    scan_limit: RateLimit,
    /// A worker has gone, as in `block_in_place`, and some other thread has taken its place.
    worker_is_missing: bool,
    /// Whether the last scan had time to read every stack.
    scanned_all: bool,
}

impl Sampler {
    pub fn new(process: Process, stacks: Option<StackReader>) -> Self {
        let (threads, scan_limit) = Default::default();
        Self { process, stacks, threads, scan_limit, worker_is_missing: false, scanned_all: false }
    }

    /// Reads the threads that matter to the rules.
    pub fn sample(&mut self) -> Vec<ThreadSample> {
        let (gap, ratio) = match self.worker_is_missing {
            true => (Duration::from_millis(50), 100),
            false => (Duration::from_millis(200), 300),
        };
        let mut limit = std::mem::take(&mut self.scan_limit);
        // The first scans read debug data, so their cost says nothing about later ones.
        match self.scanned_all {
            true => drop(limit.run(gap, ratio, || self.scan())),
            false => self.scan(),
        }
        self.scan_limit = limit;

        let mut sampled = Vec::new();
        self.threads.retain(|_, thread| {
            if !thread.is_followed() {
                return true;
            }
            let was_worker = thread.latest.is_worker();
            let alive = thread.read(self.stacks.as_mut(), sampled.len() < MAX_KEPT_OPEN).is_some();
            if let Some(stacks) = self.stacks.as_mut().filter(|it| it.coverage().shows_roles()) {
                thread.find_poll(stacks);
            }
            self.worker_is_missing |= was_worker && !(alive && thread.latest.is_worker());
            sampled.extend(alive.then(|| thread.latest.clone()));
            alive
        });
        sampled
    }

    /// Every thread, as it was when last read.
    pub fn threads(&self) -> impl Iterator<Item = &ThreadSample> + Clone {
        self.threads.values().map(|thread| &thread.latest)
    }

    fn scan(&mut self) {
        self.worker_is_missing = false;
        for id in self.process.threads() {
            self.threads.entry(id).or_insert_with(|| Thread::new(self.process, id));
        }
        let began = Instant::now();
        self.threads.retain(|_, thread| {
            let stacks = self.stacks.as_mut().filter(|_| began.elapsed() < MAX_SCAN_TIME);
            (thread.latest.role.is_some() && thread.is_followed())
                || thread.read(stacks, false).is_some()
        });
        self.scanned_all = began.elapsed() < MAX_SCAN_TIME;
    }
}
