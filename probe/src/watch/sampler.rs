//! The sampler's loop.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{
    ClassifiedSample, Landmarks, RateLimit, Sample, StackReader, ThreadSample, Workers,
    wake_on_time,
};

use super::busy_stacks::BusyStacks;
use super::canary::Canaries;
use super::counters::Counters;
use super::estimate::Estimate;
use super::log::Log;
use super::options::Options;
use super::pace::Pace;
use super::stacks;
use super::tracker::Tracker;
use super::work::WorkLabels;
use crate::rules::{self, Inputs, Rules};
use crate::samples::{CurrentWork, RuntimeSample};
use crate::shared::{Shared, Snapshot};
use crate::threads::lock;
use crate::{platform, slots};

/// A costly sample is followed by a longer gap, up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(40);

const ESTIMATED: &str = "Thread states cannot be read here, so blocked workers are told from busy ones by the \
    CPU time of the whole process. A worker that blocks while others compute goes unnoticed.";

pub(super) struct Sampler {
    shared: Arc<Shared>,
    started: Instant,
    counters: Counters,
    canaries: Canaries,
    tracker: Tracker,
    /// Finds the workers in the tracker's place, where there are no stacks.
    estimate: Option<Estimate>,
    busy_stacks: Option<BusyStacks>,
    workers: Workers,
    rules: Rules,
    log: Log,
    pace: Pace,
    blocked_time: Duration,
    listeners: Vec<i32>,
    listener_limit: RateLimit,
}

impl Sampler {
    pub fn new(
        shared: Arc<Shared>,
        options: Options,
        landmarks: Landmarks,
        counters: Counters,
        canaries: Canaries,
        log: Log,
    ) -> Self {
        let has_states =
            !options.portable && platform::thread_stat(platform::thread_id()).is_some();
        let (threads, mut limits) = match options.portable {
            true => (stacks::without_stacks(), Vec::new()),
            false => stacks::open(landmarks, options.own_crates, canaries.is_current_thread()),
        };
        limits.extend((!has_states).then_some(ESTIMATED));
        limits.iter().for_each(|limit| log.limit(limit));
        let limits = limits.into_iter().map(str::to_owned).collect();
        let started = Instant::now();
        Self {
            rules: Rules::new(shared.routes, options.long_lived_routes, options.point_at, limits),
            shared,
            started,
            counters,
            canaries,
            estimate: threads.stacks.is_none().then(|| Estimate::new(has_states)),
            tracker: Tracker::new(threads, options.only_this_runtime),
            busy_stacks: options.sample_busy_threads.then(BusyStacks::default),
            workers: Workers::new(started),
            log,
            pace: Pace::default(),
            blocked_time: Duration::ZERO,
            listeners: Vec::new(),
            listener_limit: RateLimit::default(),
        }
    }

    /// Drops `ready` after the first sample.
    pub fn run(mut self, ready: mpsc::Sender<()>) {
        wake_on_time();
        let mut ready = Some(ready);
        while !self.canaries.runtime_is_gone() {
            let began = Instant::now();
            let gap = self.step(began);
            drop(ready.take());
            std::thread::sleep(gap.max((began.elapsed() * 10).min(LONGEST_PAUSE)));
        }
    }

    /// Takes one sample and judges it. Returns the time until the next.
    fn step(&mut self, now: Instant) -> Duration {
        let mut runtime = self.counters.read(now);
        let labels =
            WorkLabels { routes: self.shared.routes, pools: lock(&self.shared.pools).clone() };
        // Another monitor in the process may have pools too.
        let mut current_work = slots::read_all();
        current_work
            .retain(|it| it.pool == 0 || labels.pools.iter().any(|pool| pool.id == it.pool));
        let threads = self.read_threads(now, &current_work, &labels, &runtime);

        // All else comes after that reading, which it would disturb.
        runtime.queue_delay = self.canaries.queue_delay(runtime.stale_for.len() == runtime.workers);
        self.canaries.check_blocking_pool(self.counters.changed, |id| self.tracker.is_idle(id));
        self.do_periodic_work(now, &runtime);
        if self.estimate.is_none() {
            self.tracker.find_workers(&runtime, &self.canaries);
        }

        let mut sample = self.workers.classify(&threads);
        let has_exact_stacks = self.estimate.is_none() && !self.tracker.hides_block_in_place();
        rules::check_against_counters(&mut sample, &runtime, has_exact_stacks);
        if self.estimate.is_some()
            || !self.canaries.is_current_thread()
            || sample.workers.is_empty()
        {
            // An estimate has listed every worker that sleeps.
            let pool_is_full = self.estimate.is_none() && self.rules.blocking_pool_is_full();
            rules::add_unseen_workers(&mut sample.workers, &runtime, pool_is_full);
        }
        if let Some(stacks) = &mut self.busy_stacks {
            let reader = &mut self.tracker.threads;
            stacks.add_to_a_stall(&mut sample, reader, &current_work, &self.rules);
            stacks.add_outside_requests(&threads.threads, reader, &mut self.rules);
        }
        let gap = self.pace.gap(&sample, !self.canaries.blocking_waits().0.is_zero());
        self.shared.routes.tracer.name_new_traces(self.tracker.threads.stacks.as_mut());
        self.tracker.threads.stacks.iter_mut().for_each(StackReader::release_memory);
        self.judge_and_publish(sample, &threads.threads, &runtime, &current_work);
        gap
    }

    /// What need not be done in each sample: find listening sockets, and check that stacks can still
    /// be read.
    fn do_periodic_work(&mut self, now: Instant, runtime: &RuntimeSample) {
        let has_settled = self.pace.is_idle(now) && now - self.started > Duration::from_secs(2);
        let gap = Duration::from_millis(if has_settled { 2000 } else { 250 });
        let Some(listeners) = self.listener_limit.run(gap, 1000, platform::listeners) else {
            return;
        };
        if let Some(listeners) = listeners {
            self.listeners = listeners;
        }
        if self.estimate.is_none()
            && self.tracker.known < runtime.workers
            && let Some(limit) = stacks::lost_access()
        {
            (self.tracker.threads, self.estimate) =
                (stacks::without_stacks(), Some(Estimate::new(true)));
            self.log.limit(limit);
            self.rules.add_limit(limit);
        }
    }

    fn read_threads(
        &mut self,
        now: Instant,
        current_work: &[CurrentWork],
        labels: &WorkLabels,
        runtime: &RuntimeSample,
    ) -> Sample {
        let cpu = platform::process_cpu_time();
        let mut threads = match &mut self.estimate {
            Some(estimate) => estimate.sample(current_work, labels, runtime, (now, cpu)),
            None => self.tracker.workers(current_work, labels, runtime, &self.canaries),
        };
        if self.estimate.as_ref().is_none_or(|estimate| estimate.has_thread_states) {
            threads.extend(self.tracker.pools(current_work, labels));
        }
        // A main thread that has served a request is a worker like any other, however long it rests.
        let main_serves =
            current_work.iter().any(|it| it.thread == std::process::id() && it.polls > 0);
        let is_alone = self.canaries.is_current_thread() && self.estimate.is_none();
        Sample {
            at: now - self.started,
            cpu,
            accept_queue: platform::accept_queue(&self.listeners),
            hides_block_in_place: self.tracker.hides_block_in_place(),
            without_stacks: self.estimate.is_some(),
            main_thread: if main_serves { 0 } else { std::process::id() },
            runnable: only_waits_for_locks(&threads).then(platform::runnable_threads),
            reserved_numbers: if is_alone { 0 } else { runtime.workers },
            threads,
            ..Sample::default()
        }
    }

    fn judge_and_publish(
        &mut self,
        mut sample: ClassifiedSample,
        threads: &[ThreadSample],
        runtime: &RuntimeSample,
        current_work: &[CurrentWork],
    ) {
        let (waiting, last_wait) = self.canaries.blocking_waits();
        sample.knows_routes = self.shared.has_layer.load(Relaxed);
        let mut inputs = Inputs {
            sample: &sample,
            threads,
            runtime,
            current_work,
            blocking_wait: waiting,
            scan: &mut || self.tracker.scan_own_runtime(&self.canaries),
        };
        self.rules.judge(&mut inputs);
        let diagnosis = self.rules.diagnosis();
        for finding in &diagnosis.findings {
            self.log.finding(finding, sample.at);
        }

        self.blocked_time += sample.blocked_time;
        let snapshot = Arc::new(Snapshot {
            diagnosis,
            workers: sample.workers,
            has_stacks: self.estimate.is_none(),
            listeners: self.listeners.clone(),
            findings_begun: self.rules.findings_begun(),
            blocked_time: self.blocked_time,
            blocking_pool_wait: waiting.max(last_wait),
            throttled_time: self.rules.throttled_time(),
        });
        let _freed_after_unlocking = std::mem::replace(&mut *lock(&self.shared.latest), snapshot);
    }
}

/// Only then does it matter whether some other thread, which may hold the lock, waits for a core.
fn only_waits_for_locks(threads: &[ThreadSample]) -> bool {
    let blocked = threads.iter().filter(|thread| thread.is_blocked());
    let mut waits = blocked.filter_map(|thread| thread.asleep.as_ref()).peekable();
    waits.peek().is_some() && waits.all(|asleep| asleep.is_contention())
}
