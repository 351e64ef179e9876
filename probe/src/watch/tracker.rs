//! Reads the threads whose stacks show them to be workers, of any runtime.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{RateLimit, TOKIO, ThreadSample, Threads};

use super::canary::Canaries;
use super::own_workers::OwnWorkers;
use super::work::WorkLabels;
use crate::samples::{CurrentWork, Role, RouteId, RuntimeSample, ThreadId};
use crate::slots;

/// The time that one scan, and one sample of the registered pools, may spend on stacks.
const SCAN_TIME: Duration = Duration::from_millis(8);
const FIRST_SCAN_TIME: Duration = Duration::from_millis(500);
const POOL_TIME: Duration = Duration::from_millis(2);
/// A worker that is stale for this long, with no thread to explain it, calls for a scan.
const UNEXPLAINED: Duration = Duration::from_millis(50);

pub(super) struct Tracker {
    pub threads: Threads,
    only_this_runtime: bool,
    tokio: Arc<str>,
    /// From a thread of the own runtime's blocking pool.
    own_marks: Arc<[u64]>,
    scan_limit: RateLimit,
    /// In the last sample: the threads that ran, each with its count of polls.
    running: HashMap<ThreadId, u64>,
    /// Likewise: the workers of the probe's own runtime, and those that were not parked.
    pub known: usize,
    active: usize,
}

impl Tracker {
    pub fn new(mut threads: Threads, only_this_runtime: bool) -> Self {
        threads.scan(None, FIRST_SCAN_TIME);
        Self {
            threads,
            only_this_runtime,
            tokio: TOKIO.into(),
            own_marks: Arc::default(),
            scan_limit: RateLimit::default(),
            running: HashMap::new(),
            known: 0,
            active: 0,
        }
    }

    /// Whether a thread in `block_in_place` has the stack of a worker in a task.
    pub fn hides_block_in_place(&self) -> bool {
        self.threads.stacks.as_ref().is_some_and(|stacks| stacks.coverage().hides_block_in_place)
    }

    /// The threads of the probe's own runtime, or all while their name is unknown.
    pub fn scan_own_runtime(&mut self, canaries: &Canaries) -> Vec<ThreadSample> {
        let name = canaries.thread_base_name();
        self.threads.scan(name, SCAN_TIME);
        self.threads.read_states();
        let is_its = |thread: &&ThreadSample| name.is_none_or(|name| name == &*thread.name);
        self.threads.iter().filter(is_its).cloned().collect()
    }

    /// Whether a thread of the blocking pool has no job, if its stack says.
    pub fn is_idle(&mut self, thread: ThreadId) -> Option<bool> {
        self.threads.stacks.as_ref()?;
        let Some(asleep) = &self.threads.read(thread, None, None)?.asleep else {
            return Some(false);
        };
        let is_idle = asleep.stack.is_idle_in_blocking_pool();
        let is_known = is_idle || asleep.stack.role != Role::Other;
        if self.own_marks.is_empty() {
            self.own_marks = self.threads.runtime_marks(thread).unwrap_or_default();
        }
        is_known.then_some(is_idle)
    }

    /// The threads of the registered pools.
    pub fn pools(
        &mut self,
        current_work: &[CurrentWork],
        labels: &WorkLabels,
    ) -> Vec<ThreadSample> {
        let deadline = Instant::now() + POOL_TIME;
        let read = |work: &CurrentWork| {
            // A pool may have hundreds of threads that block anew several times a second.
            let job = Some(work.route.map_or(0, RouteId::bits));
            let work = slots::read(work.slot).filter(|now| now.thread == work.thread)?;
            let thread = match work.working {
                true => self.threads.read(work.thread, job, Some(deadline))?.clone(),
                false => ThreadSample::default(),
            };
            Some(labels.pool_thread(thread, &work))
        };
        current_work.iter().filter(|work| work.pool != 0).filter_map(read).collect()
    }

    /// The workers, and the main task if it sleeps.
    pub fn workers(
        &mut self,
        current_work: &[CurrentWork],
        labels: &WorkLabels,
        runtime: &RuntimeSample,
        canaries: &Canaries,
    ) -> Vec<ThreadSample> {
        let name = canaries.thread_base_name().filter(|_| self.only_this_runtime);
        let slots: HashMap<_, _> = current_work.iter().map(|work| (work.thread, work)).collect();
        let own = OwnWorkers::new(&self.threads, canaries, &self.own_marks);
        let ran_before = std::mem::take(&mut self.running);
        let (mut sampled, mut handed_over) = (Vec::new(), HashSet::new());
        let candidates = self.candidates(&slots, self.is_missing(runtime, canaries), name);
        let locate = |id| {
            // Read now, so that route and stack belong to the same moment.
            let work = slots.get(&id).and_then(|work| slots::read(work.slot));
            self.threads.locate(id, None);
            (id, work.filter(|work| work.thread == id).unwrap_or_default())
        };
        for (id, work) in Vec::from_iter(candidates.into_iter().map(locate)) {
            let Some(thread) = self.threads.read_stack(id, None, None) else { continue };
            if thread.is_running() {
                self.running.insert(id, work.polls);
            }
            // Looking into a running thread is costly, so other evidence must leave a doubt first.
            let is_cleared = own.has(thread)
                && self.known == runtime.workers
                && runtime.count_stale(Duration::ZERO) == 0;
            self.threads.find_poll(id, ran_before.get(&id) == Some(&work.polls) && !is_cleared);

            let Some(thread) = self.threads.get(id) else { continue };
            let mut thread = labels.worker(thread.clone(), &work);
            // A stack that breaks off proves nothing, so Tokio's counters will have to.
            if thread.role == Some(Role::Unknown) && runtime.count_stale(Duration::ZERO) > 0 {
                let guess = ThreadSample { role: Some(Role::Polling), ..thread.clone() };
                thread = if own.has(&guess) { guess } else { thread };
            }
            thread.work.pool = own.has(&thread).then(|| Arc::clone(&self.tokio));
            let is_watched =
                thread.work.pool.is_some() || (thread.is_worker() && !self.only_this_runtime);
            if is_watched || thread.role == Some(Role::MainTask) {
                handed_over.extend(work.handed_over.then_some(id));
                sampled.push(thread);
            }
        }
        self.drop_those_in_place(&mut sampled, &handed_over, runtime);
        let own =
            sampled.iter().filter(|it| it.work.pool.is_some() && !handed_over.contains(&it.id));
        self.known = own.clone().count();
        self.active = own.filter(|thread| thread.is_running() || thread.is_blocked()).count();
        sampled
    }

    /// Looks through all threads for new workers: now and then, and soon if one is missing.
    pub fn find_workers(&mut self, runtime: &RuntimeSample, canaries: &Canaries) {
        let is_unexplained = runtime.count_stale(UNEXPLAINED) > self.active;
        let (gap, ratio) = match (self.is_missing(runtime, canaries), is_unexplained) {
            (_, true) => (60, 20),
            (true, _) => (100, 200),
            _ => (400, 1000),
        };
        let name = canaries.thread_base_name().filter(|_| self.only_this_runtime);
        self.scan_limit
            .run(Duration::from_millis(gap), ratio, || self.threads.scan(name, SCAN_TIME));
    }

    /// `block_in_place` moves a worker to another thread.
    fn is_missing(&self, runtime: &RuntimeSample, canaries: &Canaries) -> bool {
        !canaries.is_current_thread() && self.known < runtime.workers
    }

    fn candidates(
        &self,
        slots: &HashMap<ThreadId, &CurrentWork>,
        is_missing: bool,
        name: Option<&str>,
    ) -> Vec<ThreadId> {
        let may_be_worker = |thread: &&ThreadSample| match slots.get(&thread.id) {
            Some(work) if work.pool != 0 => false,
            _ if thread.is_worker() && thread.current_thread => true,
            _ if thread.role == Some(Role::MainTask) => true,
            _ if name.is_some_and(|name| name != &*thread.name) => false,
            _ if thread.is_worker() || thread.role == Some(Role::Unknown) => true,
            // A thread that keeps running shows no stack to a scan.
            work => {
                let is_active = thread.is_running() || work.is_some_and(|it| it.route.is_some());
                let is_in_place = work.is_some_and(|work| work.handed_over);
                is_active
                    && !is_in_place
                    && (is_missing || thread.role.is_none_or(|role| role == Role::Other))
            }
        };
        let is_new = |work: &&&CurrentWork| {
            work.pool == 0 && work.route.is_some() && self.threads.get(work.thread).is_none()
        };
        let new = slots.values().filter(is_new).map(|work| work.thread);
        self.threads.iter().filter(may_be_worker).map(|thread| thread.id).chain(new).collect()
    }

    /// A thread in `block_in_place` still looks like a worker while it runs and, in some builds,
    /// while it sleeps. But the runtime has no more workers than Tokio says.
    fn drop_those_in_place(
        &self,
        sampled: &mut Vec<ThreadSample>,
        handed_over: &HashSet<ThreadId>,
        runtime: &RuntimeSample,
    ) {
        let hides = self.hides_block_in_place();
        let own = sampled.iter().filter(|thread| thread.work.pool.is_some());
        let excess = own.clone().count().saturating_sub(runtime.workers);
        let mut unproven: Vec<_> = own
            .filter(|it| match it.is_running() {
                true => it.poll.as_ref().is_none_or(|poll| poll.stack.is_none()),
                false if hides => it.is_blocked(),
                false => it.asleep.as_ref().is_some_and(|at| at.stack.role == Role::Unknown),
            })
            .map(|it| (!handed_over.contains(&it.id), it.work.route.is_some(), it.id))
            .collect();
        unproven.sort();
        unproven.truncate(excess);
        sampled.retain(|thread| unproven.iter().all(|(.., id)| *id != thread.id));
    }
}
