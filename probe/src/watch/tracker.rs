//! Chooses the threads to read: the runtime's workers, and the working threads of registered pools.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{RateLimit, ThreadSample, Threads};
use starvelab_inspect::{Detail, ThreadState};

use super::activity::Activities;
use super::canary::Canaries;
use super::stacks;
use super::workers::Workers;
use crate::samples::{ActiveThread, Activity, CurrentWork, Role, RouteId, ThreadId};
use crate::{platform, slots};

/// The time that one scan, and one sample of the registered pools, may spend on stacks.
const SCAN_TIME: Duration = Duration::from_millis(8);
const POOL_TIME: Duration = Duration::from_millis(2);
/// A worker that is stale for this long, with no sleeping thread to explain it, starts a scan.
const UNEXPLAINED: Duration = Duration::from_millis(50);

pub(super) struct ThreadTracker {
    pub threads: Threads,
    /// The threads that are, or may be, Tokio's workers.
    workers: BTreeSet<ThreadId>,
    /// How many of them a stack has shown to be workers.
    known: usize,
    activities: Activities,
    all_parked: bool,
    /// The runtime's epoll descriptor, once a worker has been seen parked on it.
    poller: Option<i32>,
    io_ready_since: Option<Instant>,
    scan_limit: RateLimit,
}

impl ThreadTracker {
    pub fn new(threads: Threads) -> Self {
        Self {
            threads,
            workers: BTreeSet::new(),
            known: 0,
            activities: Activities::default(),
            all_parked: true,
            poller: None,
            io_ready_since: None,
            scan_limit: RateLimit::default(),
        }
    }

    pub fn has_stacks(&self) -> bool {
        self.threads.stacks.is_some()
    }

    /// Whether a stack alone proves that its thread is a worker.
    pub fn has_exact_stacks(&self) -> bool {
        self.threads.stacks.as_ref().is_some_and(|stacks| stacks.coverage().detail == Detail::Lines)
    }

    /// Whether it is known that no parked worker waits for I/O and timers.
    pub fn io_is_undriven(&self) -> bool {
        self.has_stacks() && !self.all_parked && self.parked_poller().is_none()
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
        let is_missing = self.has_stacks() && self.known < workers;
        let why = is_missing.then(stacks::lost_access)??;
        *self = Self::new(stacks::without_stacks());
        Some(why)
    }

    /// Stops following a thread whose stack shows that it is no worker.
    pub fn forget(&mut self, thread: ThreadId) {
        self.workers.remove(&thread);
    }

    /// The runtime's threads, or all but the caller while their name is unknown.
    pub fn scan_threads(&mut self, canaries: &Canaries) -> Vec<ThreadSample> {
        let (name, me) = (canaries.thread_base_name(), platform::thread_id());
        self.threads.scan(name, SCAN_TIME);
        let is_runtimes = |thread: &&ThreadSample| {
            thread.id != me && name.is_none_or(|name| name == &*thread.name)
        };
        self.threads.iter().filter(is_runtimes).cloned().collect()
    }

    pub fn sample(
        &mut self,
        workers: &Workers,
        current_work: &[CurrentWork],
        canaries: &Canaries,
        now: Instant,
    ) -> Vec<ActiveThread> {
        self.activities.begin_sample();
        let mut sampled = self.sample_workers(workers, current_work, now);
        if !self.all_parked {
            self.review_workers();
        }
        let asleep = sampled.iter().filter_map(ActiveThread::asleep).count();
        let explained = if self.has_exact_stacks() { asleep } else { 0 };
        self.find_workers(
            workers.all.len(),
            workers.count_stale(UNEXPLAINED) > explained,
            canaries,
        );
        let in_pools = current_work.iter().filter(|work| work.pool != 0 && work.working);
        let pools_began = Instant::now();
        for &work in in_pools {
            // A pool may have hundreds of threads that block anew several times a second.
            let job = Some(work.route.map_or(0, RouteId::bits));
            let thread = self.threads.read(work.thread, job, Some(pools_began + POOL_TIME));
            sampled.extend(
                thread.and_then(|thread| self.activities.of(thread, work, now)).filter(is_current),
            );
        }
        sampled
    }

    /// `None` if the thread is parked, or gone.
    pub fn read(&mut self, work: CurrentWork, now: Instant) -> Option<ActiveThread> {
        self.activities.of(self.threads.read(work.thread, None, None)?, work, now)
    }

    fn sample_workers(
        &mut self,
        workers: &Workers,
        current_work: &[CurrentWork],
        now: Instant,
    ) -> Vec<ActiveThread> {
        let candidates = match self.has_exact_stacks() {
            true => workers.unparked(),
            false => workers.count_stale(Duration::ZERO),
        };
        self.all_parked = candidates == 0;
        if self.all_parked {
            return Vec::new();
        }
        let has_stacks = self.has_stacks();
        let in_task = |sampled: &ActiveThread| match &sampled.activity {
            Activity::Asleep { detail: Some(asleep), .. } => asleep.stack.role == Role::Polling,
            Activity::Asleep { detail: None, .. } => !has_stacks,
            Activity::Running { .. } => true,
        };
        let work = |&thread: &ThreadId| {
            let work = current_work.iter().find(|work| work.thread == thread);
            work.copied().unwrap_or(CurrentWork { thread, ..CurrentWork::default() })
        };
        let work: Vec<_> = self.workers.iter().map(work).collect();
        work.into_iter()
            .filter_map(|work| self.read(work, now).filter(in_task).filter(is_current))
            .collect()
    }

    /// Keeps the list of workers up to date, as `block_in_place` moves them between threads.
    fn find_workers(&mut self, expected: usize, urgent: bool, canaries: &Canaries) {
        if canaries.is_current_thread() {
            self.workers = BTreeSet::from([canaries.main_thread()]);
            return;
        }
        let has_stacks = self.has_stacks();
        let (gap, ratio) = match (urgent, has_stacks && self.known < expected) {
            (true, _) => (Duration::from_millis(60), 20),
            (false, true) => (Duration::from_millis(100), 200),
            (false, false) => (Duration::from_secs(5), 2000),
        };
        let mut limit = std::mem::take(&mut self.scan_limit);
        let scanned = limit.run(gap, ratio, || self.scan_threads(canaries));
        self.scan_limit = limit;
        let Some(threads) = scanned else { return };

        // A running thread shows no stack, so it may be one of the workers still missing.
        let is_worker = |thread: &ThreadSample| thread.is_worker() && !thread.current_thread;
        let some_are_missing = threads.iter().filter(|thread| is_worker(thread)).count() < expected;
        let unknown = |thread: &ThreadSample| thread.state == ThreadState::Running || !has_stacks;
        let workers = threads
            .iter()
            .filter(|thread| is_worker(thread) || (some_are_missing && unknown(thread)));
        self.workers = workers.map(|thread| thread.id).collect();
        self.review_workers();
    }

    /// Takes in what the threads showed when they were last read.
    fn review_workers(&mut self) {
        let may_be_worker = |thread: &ThreadSample| thread.is_worker() || thread.asleep.is_none();
        self.workers.retain(|&id| self.threads.get(id).is_some_and(may_be_worker));
        self.known = self.known_workers().count();
        self.poller = self.parked_poller().or(self.poller);
    }

    fn known_workers(&self) -> impl Iterator<Item = &ThreadSample> {
        self.workers
            .iter()
            .filter_map(|&id| self.threads.get(id))
            .filter(|thread| thread.is_worker())
    }

    /// The epoll descriptor that a worker is parked on.
    fn parked_poller(&self) -> Option<i32> {
        let asleep = self.known_workers().filter_map(|thread| thread.asleep.as_ref());
        asleep
            .filter(|asleep| asleep.stack.role == Role::Scheduling)
            .find_map(|asleep| asleep.poller)
    }
}

/// Whether the thread is still doing the work that was read from its slot, so that route and stack
/// belong together.
fn is_current(sampled: &ActiveThread) -> bool {
    let running = matches!(sampled.activity, Activity::Running { .. });
    running
        || slots::read(sampled.work.slot)
            .is_none_or(|work| work.thread != sampled.work.thread || work == sampled.work)
}
