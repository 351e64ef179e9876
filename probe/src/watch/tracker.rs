//! Finds the threads that may be stalling a worker, where the kernel shows thread states.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use starvelab_inspect::Detail;
use starvelab_inspect::steps::{RateLimit, StackReader};

use super::canary::Canaries;
use super::thread::{StackBudget, TrackedThread};
use super::workers::Workers;
use super::{scan, stacks};
use crate::samples::{Activity, CurrentWork, Role, ThreadId, ThreadSample, ThreadScan};
use crate::{platform, slots};

const STACKS_PER_SAMPLE: usize = 16;
/// A worker that is stale for this long, with no sleeping thread to explain it, starts a scan.
const UNEXPLAINED: Duration = Duration::from_millis(50);

pub(super) struct ThreadTracker {
    pub reader: Option<StackReader>,
    /// The threads that are, or may be, Tokio's workers.
    workers: BTreeMap<ThreadId, TrackedThread>,
    pool_threads: BTreeMap<ThreadId, TrackedThread>,
    all_parked: bool,
    /// The runtime's epoll descriptor, once a worker has been seen parked on it.
    poller: Option<i32>,
    io_ready_since: Option<Instant>,
    scan: ThreadScan,
    scan_limit: RateLimit,
}

impl ThreadTracker {
    pub fn new(reader: Option<StackReader>) -> Self {
        Self {
            reader,
            workers: BTreeMap::new(),
            pool_threads: BTreeMap::new(),
            all_parked: true,
            poller: None,
            io_ready_since: None,
            scan: ThreadScan::default(),
            scan_limit: RateLimit::default(),
        }
    }

    /// Whether a stack alone proves that its thread is a worker.
    pub fn has_exact_stacks(&self) -> bool {
        self.reader.as_ref().is_some_and(|reader| reader.coverage().detail == Detail::Lines)
    }

    /// Whether it is known that no parked worker waits for I/O and timers.
    pub fn io_is_undriven(&self) -> bool {
        let polls = |tracked: &TrackedThread| tracked.poller().is_some();
        self.reader.is_some() && !self.all_parked && !self.workers.values().any(polls)
    }

    /// For how long sockets have been ready while workers were parked and none polled them.
    pub fn io_waiting(&mut self, some_are_parked: bool, now: Instant) -> Duration {
        let since = self.io_ready_since.take();
        if some_are_parked && self.io_is_undriven() && self.poller.is_some_and(platform::has_events)
        {
            self.io_ready_since = since.or(Some(now));
        }
        self.io_ready_since.map_or(Duration::ZERO, |since| now - since)
    }

    /// Goes on without stacks if a worker is missing and a `setuid` call now hides it. Returns why.
    pub fn drop_stacks_if_access_lost(&mut self, workers: usize) -> Option<&'static str> {
        let readable = self.workers.values().filter(|tracked| tracked.has_stacks()).count();
        self.reader.as_ref().filter(|_| readable < workers)?;
        let why = stacks::lost_access()?;
        *self = Self::new(None);
        Some(why)
    }

    /// Stops following a thread whose stack shows that it is no worker.
    pub fn forget(&mut self, thread: ThreadId) {
        self.workers.remove(&thread);
    }

    pub fn scan_threads(&mut self, canaries: &Canaries) -> &ThreadScan {
        scan::update(&mut self.scan, canaries.thread_base_name(), self.reader.as_mut());
        &self.scan
    }

    pub fn sample(
        &mut self,
        workers: &Workers,
        current_work: &[CurrentWork],
        canaries: &Canaries,
        now: Instant,
    ) -> Vec<ThreadSample> {
        let mut sampled = self.sample_workers(workers, current_work, now);
        let asleep = sampled
            .iter()
            .filter(|sampled| matches!(sampled.activity, Activity::Asleep { .. }))
            .count();
        let explained = if self.has_exact_stacks() { asleep } else { 0 };
        self.find_workers(
            workers.all.len(),
            workers.count_stale(UNEXPLAINED) > explained,
            canaries,
        );
        self.poller = self.workers.values().find_map(TrackedThread::poller).or(self.poller);
        sampled.extend(self.sample_pools(current_work, now));
        sampled
    }

    fn sample_workers(
        &mut self,
        workers: &Workers,
        current_work: &[CurrentWork],
        now: Instant,
    ) -> Vec<ThreadSample> {
        let candidates = match self.has_exact_stacks() {
            true => workers.unparked(),
            false => workers.count_stale(Duration::ZERO),
        };
        self.all_parked = candidates == 0;
        if self.all_parked {
            self.workers.values_mut().for_each(TrackedThread::mark_idle);
            return Vec::new();
        }
        let with_stacks = self.reader.is_some();
        let mut budget = StackBudget {
            reader: self.reader.as_mut(),
            stacks: self.workers.len().max(STACKS_PER_SAMPLE),
        };
        let mut sampled = Vec::new();
        for (&thread, tracked) in &mut self.workers {
            let work = current_work.iter().find(|work| work.thread == thread);
            let work = work.copied().unwrap_or(CurrentWork { thread, ..CurrentWork::default() });
            let in_task = |sampled: &ThreadSample| match &sampled.activity {
                Activity::Asleep { detail: Some(asleep), .. } => asleep.stack.role == Role::Polling,
                Activity::Asleep { detail: None, .. } => !with_stacks,
                Activity::Running { .. } => true,
            };
            sampled
                .extend(tracked.sample(work, now, &mut budget).filter(in_task).filter(is_current));
        }
        sampled
    }

    fn sample_pools(&mut self, current_work: &[CurrentWork], now: Instant) -> Vec<ThreadSample> {
        let with_stacks = self.reader.is_some();
        let mut budget = StackBudget { reader: self.reader.as_mut(), stacks: STACKS_PER_SAMPLE };
        let mut before = std::mem::take(&mut self.pool_threads);
        let mut sampled = Vec::new();
        for &work in current_work.iter().filter(|work| work.pool != 0 && work.working) {
            let mut tracked = before
                .remove(&work.thread)
                .unwrap_or_else(|| TrackedThread::new(work.thread, with_stacks));
            sampled.extend(tracked.sample(work, now, &mut budget).filter(is_current));
            self.pool_threads.insert(work.thread, tracked);
        }
        // Threads that are idle for now keep what is known of them.
        before.retain(|&thread, _| current_work.iter().any(|work| work.thread == thread));
        before.values_mut().for_each(TrackedThread::mark_idle);
        self.pool_threads.append(&mut before);
        sampled
    }

    /// Keeps the list of workers up to date, as `block_in_place` moves them between threads.
    fn find_workers(&mut self, expected: usize, urgent: bool, canaries: &Canaries) {
        let with_stacks = self.reader.is_some();
        if canaries.is_current_thread() {
            let sole = canaries.main_thread();
            self.workers.retain(|&thread, _| thread == sole);
            self.workers.entry(sole).or_insert_with(|| TrackedThread::new(sole, with_stacks));
            return;
        }
        let is_worker = |role| matches!(role, Some(Role::Scheduling | Role::Polling));
        self.workers.retain(|_, tracked| tracked.role.is_none() || is_worker(tracked.role));
        let known = |workers: &BTreeMap<_, TrackedThread>| {
            workers.values().filter(|tracked| tracked.role.is_some()).count()
        };
        let (gap, ratio) = match (urgent, with_stacks && known(&self.workers) < expected) {
            (true, _) => (Duration::from_millis(60), 20),
            (false, true) => (Duration::from_millis(100), 200),
            (false, false) => (Duration::from_secs(5), 2000),
        };
        let scan =
            || scan::update(&mut self.scan, canaries.thread_base_name(), self.reader.as_mut());
        if self.scan_limit.run(gap, ratio, scan).is_none() {
            return;
        }

        let threads = &self.scan.threads;
        if threads.is_empty() {
            return; // The process is out of file descriptors; keep those that are open.
        }
        self.workers.retain(|thread, tracked| threads.contains_key(thread) && tracked.is_alive());
        let parked = threads.values().filter(|scanned| scanned.role() == Some(Role::Scheduling));
        self.poller =
            parked.filter_map(|scanned| scanned.asleep.as_ref()?.poller).next().or(self.poller);
        for (&thread, scanned) in threads {
            match scanned.role() {
                Some(role) if is_worker(Some(role)) => {
                    self.workers
                        .entry(thread)
                        .or_insert_with(|| TrackedThread::new(thread, true))
                        .confirm(role);
                }
                Some(_) => drop(self.workers.remove(&thread)),
                None => {}
            }
        }
        // A running thread shows no stack, so it may be one of the workers still missing.
        if known(&self.workers) >= expected {
            self.workers.retain(|_, tracked| tracked.role.is_some());
            return;
        }
        for (&thread, _) in threads.iter().filter(|(_, scanned)| scanned.runnable || !with_stacks) {
            self.workers.entry(thread).or_insert_with(|| TrackedThread::new(thread, with_stacks));
        }
    }
}

/// Whether the thread is still doing the work that was read from its slot, so that route and stack
/// belong together.
fn is_current(sampled: &ThreadSample) -> bool {
    let running = matches!(sampled.activity, Activity::Running { .. });
    running
        || slots::read(sampled.work.slot)
            .is_none_or(|work| work.thread != sampled.work.thread || work == sampled.work)
}
