//! The sampler's loop.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Landmarks, MAX_INTERVAL, RateLimit, StackReader, jittered_gap};
use starvelab_inspect::{Kind, WorkerState};

use super::assign::{self, Context};
use super::canary::Canaries;
use super::estimate::CpuEstimate;
use super::log::Log;
use super::main_task::MainTask;
use super::options::Options;
use super::stacks;
use super::stall::ProcessState;
use super::tracker::ThreadTracker;
use super::workers::Workers;
use crate::rules::{Inputs, Rules};
use crate::samples::{ActiveThread, Activity, CurrentWork, Role, RuntimeSample};
use crate::shared::{Shared, Snapshot};
use crate::threads::lock;
use crate::{platform, slots};

/// A costly sample is followed by a longer gap, up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(40);

const ESTIMATED: &str = "Thread states cannot be read here, so blocked workers are told from busy ones by the \
    CPU time of the whole process. A worker that blocks while others compute goes unnoticed.";

pub(super) struct Sampler {
    shared: Arc<Shared>,
    sample_busy_threads: bool,
    workers: Workers,
    canaries: Canaries,
    tracker: ThreadTracker,
    /// None on a current-thread runtime, where it is a task like any other.
    main_task: Option<MainTask>,
    /// Takes the tracker's place where the system shows no thread states.
    estimate: Option<CpuEstimate>,
    rules: Rules,
    log: Log,
    last: (Instant, Duration),
    cores_used: f64,
    all_unparked_share: f64,
    was_full: bool,
    blocked_time: Duration,
    listeners: Vec<i32>,
    listener_limit: RateLimit,
    signal_limit: RateLimit,
}

impl Sampler {
    pub fn new(
        shared: Arc<Shared>,
        options: Options,
        landmarks: Landmarks,
        workers: Workers,
        canaries: Canaries,
        log: Log,
    ) -> Self {
        let estimated = options.portable || platform::thread_stat(platform::thread_id()).is_none();
        let (threads, limit) = match options.portable {
            true => (stacks::without_stacks(), None),
            false => stacks::open(landmarks, options.own_crates),
        };
        let mut limits = Vec::from_iter(limit.map(str::to_owned));
        limits.extend(estimated.then(|| ESTIMATED.to_owned()));
        limits.iter().for_each(|limit| log.limit(limit));
        Self {
            rules: Rules::new(shared.routes, options.long_lived_routes, options.point_at, limits),
            shared,
            sample_busy_threads: options.sample_busy_threads,
            workers,
            main_task: (!canaries.is_current_thread())
                .then(|| MainTask::new(canaries.main_thread())),
            canaries,
            tracker: ThreadTracker::new(threads),
            estimate: estimated.then(CpuEstimate::default),
            log,
            last: (Instant::now(), platform::process_cpu_time()),
            cores_used: 0.0,
            all_unparked_share: 0.0,
            was_full: false,
            blocked_time: Duration::ZERO,
            listeners: Vec::new(),
            listener_limit: RateLimit::default(),
            signal_limit: RateLimit::default(),
        }
    }

    /// Drops `ready` after the first sample.
    pub fn run(mut self, ready: mpsc::Sender<()>) {
        let mut ready = Some(ready);
        while !self.canaries.runtime_is_gone() {
            let began = Instant::now();
            self.do_periodic_work();
            let current_work = self.current_work();
            let sample = self.sample(&current_work);
            self.judge_and_publish(sample, &current_work);
            drop(ready.take());
            let pause = (began.elapsed() * 10).min(LONGEST_PAUSE);
            std::thread::sleep(jittered_gap().max(pause));
        }
    }

    /// What need not be done in each sample: find listening sockets, free memory, and check that
    /// stacks can still be read.
    fn do_periodic_work(&mut self) {
        let Some(listeners) =
            self.listener_limit.run(Duration::from_millis(250), 500, platform::listeners)
        else {
            return;
        };
        if let Some(listeners) = listeners {
            self.listeners = listeners;
        }
        self.tracker.threads.stacks.iter_mut().for_each(StackReader::release_memory);
        if let Some(limit) = self.tracker.drop_stacks_if_access_lost(self.workers.all.len()) {
            self.log.limit(limit);
            self.rules.add_limit(limit);
        }
    }

    /// What each thread is working on, without what belongs to another monitor in the process.
    fn current_work(&self) -> Vec<CurrentWork> {
        let pools: Vec<_> = lock(&self.shared.pools).iter().map(|pool| pool.id).collect();
        let mut current_work = slots::read_all();
        current_work.retain(|work| work.pool == 0 || pools.contains(&work.pool));
        current_work
    }

    fn sample(&mut self, current_work: &[CurrentWork]) -> RuntimeSample {
        let (now, cpu) = (Instant::now(), platform::process_cpu_time());
        let (before, cpu_before) = std::mem::replace(&mut self.last, (now, cpu));
        let interval = (now - before).min(MAX_INTERVAL);
        let cores =
            cpu.saturating_sub(cpu_before).as_secs_f64() / (now - before).as_secs_f64().max(1e-3);
        self.cores_used += (cores - self.cores_used) / 2.0;

        self.workers.read(now);
        let sampled = match &mut self.estimate {
            Some(estimate) => {
                estimate.sample(&self.workers, current_work, self.cores_used, now, interval)
            }
            None => self.tracker.sample(&self.workers, current_work, &self.canaries, now),
        };
        let lacks_exact_stacks = self.estimate.is_none() && !self.tracker.has_exact_stacks();
        let waits = || sampled.iter().filter_map(ActiveThread::asleep);
        let possible_lock_holder = waits().any(|asleep| !asleep.is_contention());
        let needs_runnable_count = match lacks_exact_stacks {
            true => {
                sampled.iter().any(|sampled| matches!(sampled.activity, Activity::Asleep { .. }))
            }
            false => waits().next().is_some() && !possible_lock_holder,
        };
        let runnable = if needs_runnable_count { platform::runnable_threads() } else { 0 };
        // Read again, so that no thread is matched with a worker that has moved on meanwhile.
        self.workers.read(now);

        let full = self.workers.unparked() == self.workers.all.len();
        self.all_unparked_share += (f64::from(u8::from(full)) - self.all_unparked_share) / 10.0;
        let stays_full = std::mem::replace(&mut self.was_full, full) && full;
        let mut sample = RuntimeSample {
            at: now,
            interval,
            workers: Vec::new(),
            stalls: Vec::new(),
            io_undriven: !full && self.tracker.io_is_undriven(),
            all_unparked_share: self.all_unparked_share,
            queue_delay: self.canaries.queue_delay(stays_full),
            cores_used: self.cores_used,
        };
        let pools = lock(&self.shared.pools).clone();
        let context = Context {
            workers: &self.workers,
            current_work,
            pools: &pools,
            routes: self.shared.routes,
            max_sleepers: lacks_exact_stacks
                .then(|| self.workers.count_stale(Duration::ZERO).saturating_sub(runnable)),
            process: ProcessState {
                has_stacks: self.tracker.has_stacks(),
                possible_lock_holder,
                runnable,
                io_waiting: self.tracker.io_waiting(!full, now),
            },
        };
        assign::assign(sampled, &context, &mut sample);
        let workers_idle = sample.stalls.is_empty() && !full && !sample.io_undriven;
        if let Some(main_task) = self.main_task.as_mut().filter(|_| self.tracker.has_stacks()) {
            sample.stalls.extend(main_task.sample(
                &mut self.tracker,
                &self.listeners,
                workers_idle,
                now,
            ));
        }
        self.read_a_busy_stack(&mut sample, current_work);
        sample
    }

    fn read_a_busy_stack(&mut self, sample: &mut RuntimeSample, current_work: &[CurrentWork]) {
        let Some(reader) =
            self.tracker.threads.stacks.as_mut().filter(|_| self.sample_busy_threads)
        else {
            return;
        };
        let busy = sample.stalls.iter_mut().filter(|stall| stall.kind == Kind::WorkerBusy);
        let Some(stall) = busy.min_by_key(|stall| self.rules.busy_stack_read_at(stall.route))
        else {
            return;
        };
        let gap = match self.rules.busy_stack_read_at(stall.route) {
            Some(_) => Duration::from_millis(500),
            None => Duration::ZERO,
        };
        let work = current_work.iter().find(|work| work.thread == stall.thread);
        let copy = self.signal_limit.run(gap, 0, || platform::copy_stack(stall.thread)).flatten();
        let stack = copy.map(|(registers, words)| reader.copied(registers, &words));
        let same_route = work
            .is_none_or(|work| slots::read(work.slot).is_some_and(|now| now.route == work.route));
        let in_pool = work.is_some_and(|work| work.pool != 0);
        if !in_pool && stack.as_ref().is_some_and(|stack| stack.role == Role::Offloaded) {
            // It was matched with a worker that is stale for some other reason.
            let thread = stall.thread;
            sample.stalls.retain(|stall| stall.thread != thread);
            return self.tracker.forget(thread);
        }
        stall.stack = stack.filter(|stack| same_route && (in_pool || stack.role == Role::Polling));
    }

    fn judge_and_publish(&mut self, sample: RuntimeSample, current_work: &[CurrentWork]) {
        let (waiting, last_wait) = self.canaries.blocking_waits();
        let mut inputs = Inputs {
            sample: &sample,
            current_work,
            blocking_wait: waiting,
            scan: &mut || self.tracker.scan_threads(&self.canaries),
        };
        self.rules.judge(&mut inputs);
        let diagnosis = self.rules.diagnosis();
        for finding in &diagnosis.findings {
            self.log.finding(finding, sample.at);
        }

        let blocked = sample.workers.iter().filter(|worker| worker.state == WorkerState::Blocked);
        self.blocked_time += sample.interval * blocked.count() as u32;
        let snapshot = Arc::new(Snapshot {
            diagnosis,
            workers: sample.workers,
            listeners: self.listeners.clone(),
            findings_begun: self.rules.findings_begun(),
            blocked_time: self.blocked_time,
            blocking_pool_wait: waiting.max(last_wait),
            throttled_time: self.rules.throttled_time(),
        });
        let _freed_after_unlocking = std::mem::replace(&mut *lock(&self.shared.latest), snapshot);
    }
}
