//! The sampler's loop.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::assign::{self, Context};
use super::canary::Canaries;
use super::estimate::Estimate;
use super::hold::Doubts;
use super::log::Log;
use super::main_task::MainTask;
use super::observer::Observer;
use super::thread::{Activity, Seen};
use super::workers::Workers;
use super::{Options, Pace, Sample, Shared, Snapshot, lock};
use crate::rules::{Inputs, Rules};
use crate::slots::{self, Note};
use crate::stacks::{OwnCode, Reader, Role};
use crate::{Kind, WorkerState, platform};

/// The time between samples varies in this range, so as not to fall in step with a periodic task.
const GAP_MICROS: std::ops::Range<u64> = 14_000..26_000;
/// A costly sample is followed by a longer gap, up to this.
const LONGEST_REST: Duration = Duration::from_millis(40);
/// A sample that comes later than this, as after a pause of the whole process, stands for no more.
const MAX_WEIGHT: Duration = Duration::from_millis(100);

const ESTIMATED: &str = "Thread states cannot be read here, so blocked and busy are told apart by the \
    CPU time of the whole process. A worker that blocks while others compute goes unnoticed.";

pub(super) struct Sampler {
    shared: Arc<Shared>,
    sample_busy_threads: bool,
    workers: Workers,
    canaries: Canaries,
    observer: Observer,
    /// None on a current-thread runtime, where it is a task like any other.
    main_task: Option<MainTask>,
    /// Takes the observer's place where the system shows no thread states.
    estimate: Option<Estimate>,
    rules: Rules,
    log: Log,
    last: (Instant, Duration),
    cores_used: f64,
    fullness: f64,
    was_full: bool,
    blocked_time: Duration,
    listeners: Vec<i32>,
    listener_pace: Pace,
    signal_pace: Pace,
}

impl Sampler {
    pub fn new(
        shared: Arc<Shared>,
        options: Options,
        own: OwnCode,
        workers: Workers,
        canaries: Canaries,
        log: Log,
    ) -> Self {
        let mut limits = Vec::new();
        let estimated =
            options.portable || platform::thread_status(platform::thread_id()).is_none();
        let reader = match options.portable {
            true => None,
            false => Reader::start(own, canaries.is_current_thread(), &mut limits),
        };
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
            observer: Observer::new(reader),
            estimate: estimated.then(Estimate::default),
            log,
            last: (Instant::now(), platform::process_cpu_time()),
            cores_used: 0.0,
            fullness: 0.0,
            was_full: false,
            blocked_time: Duration::ZERO,
            listeners: Vec::new(),
            listener_pace: Pace::default(),
            signal_pace: Pace::default(),
        }
    }

    /// Drops `ready` after the first sample.
    pub fn run(mut self, ready: mpsc::Sender<()>) {
        let mut ready = Some(ready);
        let random = RandomState::new();
        while !self.canaries.runtime_is_gone() {
            let began = Instant::now();
            self.look_around();
            let notes = self.notes();
            let sample = self.sample(&notes);
            self.judge_and_publish(sample, &notes);
            drop(ready.take());
            let gap = GAP_MICROS.start
                + random.hash_one(self.last.0) % (GAP_MICROS.end - GAP_MICROS.start);
            let rest = (began.elapsed() * 10).min(LONGEST_REST);
            std::thread::sleep(Duration::from_micros(gap).max(rest));
        }
    }

    /// The chores that can wait: listening sockets, memory, and the right to read stacks.
    fn look_around(&mut self) {
        let Some(listeners) =
            self.listener_pace.run(Duration::from_millis(250), 500, platform::listeners)
        else {
            return;
        };
        if let Some(listeners) = listeners {
            self.listeners = listeners;
        }
        self.observer.reader.iter_mut().for_each(Reader::release_memory);
        if let Some(limit) = self.observer.give_up_lost_access(self.workers.all.len()) {
            self.log.limit(limit);
            self.rules.add_limit(limit);
        }
    }

    /// The threads' notes, without what belongs to another monitor in the process.
    fn notes(&self) -> Vec<Note> {
        let pools: Vec<_> = lock(&self.shared.pools).iter().map(|pool| pool.id).collect();
        let mut notes = slots::notes();
        notes.retain(|note| note.pool == 0 || pools.contains(&note.pool));
        notes
    }

    fn sample(&mut self, notes: &[Note]) -> Sample {
        let (now, cpu) = (Instant::now(), platform::process_cpu_time());
        let (before, cpu_before) = std::mem::replace(&mut self.last, (now, cpu));
        let weight = (now - before).min(MAX_WEIGHT);
        let cores =
            cpu.saturating_sub(cpu_before).as_secs_f64() / (now - before).as_secs_f64().max(1e-3);
        self.cores_used += (cores - self.cores_used) / 2.0;

        self.workers.read(now);
        let seen = match &mut self.estimate {
            Some(estimate) => estimate.look(&self.workers, notes, self.cores_used, now, weight),
            None => self.observer.look(&self.workers, notes, &self.canaries, now),
        };
        let unproven = self.estimate.is_none() && !self.observer.is_exact();
        let waits = || seen.iter().filter_map(Seen::asleep);
        let sleeper_in_sight = waits().any(|asleep| !asleep.is_contention());
        let in_doubt = match unproven {
            true => seen.iter().any(|seen| matches!(seen.activity, Activity::Asleep { .. })),
            false => waits().next().is_some() && !sleeper_in_sight,
        };
        let runnable = if in_doubt { platform::runnable_threads() } else { 0 };
        // Once more, so that a worker which has moved on meanwhile explains no thread.
        self.workers.read(now);

        let full = self.workers.unparked() == self.workers.all.len();
        self.fullness += (f64::from(u8::from(full)) - self.fullness) / 10.0;
        let stays_full = std::mem::replace(&mut self.was_full, full) && full;
        let mut sample = Sample {
            at: now,
            weight,
            workers: Vec::new(),
            holds: Vec::new(),
            io_undriven: !full && self.observer.io_is_undriven(),
            fullness: self.fullness,
            lap: self.canaries.lap(stays_full),
            cores_used: self.cores_used,
        };
        let pools = lock(&self.shared.pools).clone();
        let context = Context {
            workers: &self.workers,
            notes,
            pools: &pools,
            routes: self.shared.routes,
            max_sleepers: unproven
                .then(|| self.workers.silent_for(Duration::ZERO).saturating_sub(runnable)),
            doubts: Doubts {
                has_stacks: self.observer.reader.is_some(),
                sleeper_in_sight,
                runnable,
                io_waiting: self.observer.io_waiting(!full, now),
            },
        };
        assign::assign(seen, &context, &mut sample);
        let workers_idle = sample.holds.is_empty() && !full && !sample.io_undriven;
        if let (Some(main_task), Some(reader)) = (&mut self.main_task, &mut self.observer.reader) {
            sample.holds.extend(main_task.look(reader, &self.listeners, workers_idle, now));
        }
        self.read_a_busy_stack(&mut sample, notes);
        sample
    }

    fn read_a_busy_stack(&mut self, sample: &mut Sample, notes: &[Note]) {
        let Some(reader) = self.observer.reader.as_mut().filter(|_| self.sample_busy_threads)
        else {
            return;
        };
        let busy = sample.holds.iter_mut().filter(|hold| hold.kind == Kind::WorkerBusy);
        let Some(hold) = busy.min_by_key(|hold| self.rules.busy_stack_read_at(hold.route)) else {
            return;
        };
        let gap = match self.rules.busy_stack_read_at(hold.route) {
            Some(_) => Duration::from_millis(500),
            None => Duration::ZERO,
        };
        let note = notes.iter().find(|note| note.thread == hold.thread);
        let stack = self.signal_pace.run(gap, 0, || reader.running(hold.thread)).flatten();
        let same_route = note
            .is_none_or(|note| slots::note(note.slot).is_some_and(|now| now.route == note.route));
        let in_pool = note.is_some_and(|note| note.pool != 0);
        if !in_pool && stack.as_ref().is_some_and(|stack| stack.role == Role::Offloaded) {
            // It was matched with a worker that is silent for some other reason.
            let thread = hold.thread;
            sample.holds.retain(|hold| hold.thread != thread);
            return self.observer.dismiss(thread);
        }
        hold.stack = stack.filter(|stack| same_route && (in_pool || stack.role == Role::Polling));
    }

    fn judge_and_publish(&mut self, sample: Sample, notes: &[Note]) {
        let (waiting, last_wait) = self.canaries.blocking_waits();
        let mut inputs = Inputs {
            sample: &sample,
            notes,
            blocking_wait: waiting,
            census: &mut |visit| visit(self.observer.take_census(&self.canaries)),
        };
        self.rules.judge(&mut inputs);
        let diagnosis = self.rules.diagnosis();
        for finding in &diagnosis.findings {
            self.log.finding(finding, sample.at);
        }

        let blocked = sample.workers.iter().filter(|worker| worker.state == WorkerState::Blocked);
        self.blocked_time += sample.weight * blocked.count() as u32;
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
