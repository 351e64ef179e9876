//! The state that the pool's threads share, and the clock thread that watches over it.
//!
//! One lock guards it all. No work runs under that lock, so it stays free while the pool starves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_task::Runnable;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::policy::{Millis, Policy};
use super::queues::{Lane, Queues, WorkerId};
use super::settings::Limits;
use super::timers::{ShardId, Timers};

pub type Callback = Box<dyn FnOnce() + Send>;
pub type StartThread = Box<dyn Fn(Arc<Scheduler>, WorkerId) -> std::io::Result<()> + Send + Sync>;

pub enum Work {
    Task(Runnable),
    Shard(ShardId),
    Timer(Callback),
}

pub struct Scheduler {
    pub state: Mutex<State>,
    start_thread: StartThread,
    started: Instant,
    clock: Condvar,
}

pub struct State {
    pub policy: Policy,
    pub queues: Queues<Work>,
    pub timers: Timers<Callback>,
    /// Set by new work, and cleared by a worker that finds none. Workers are called one at a time.
    pub worker_requested: bool,
    /// A thread has been woken or started for that request, and has not arrived yet.
    pub worker_coming: bool,
    /// Woken last in, first out, so that spare threads stay idle long enough to retire.
    pub idle: Vec<Arc<Condvar>>,
    pub completed: u64,
    pub stopped: bool,
    next_worker: WorkerId,
    clock_alarm: Millis,
}

impl State {
    pub fn push(&mut self, lane: Lane, work: Work) {
        self.queues.push(lane, work);
        self.worker_requested = true;
    }

    fn next_alarm(&self) -> Millis {
        self.timers.next_due().unwrap_or(Millis::MAX).min(self.policy.next_tick())
    }
}

impl Scheduler {
    pub fn new(limits: Limits, start_thread: StartThread) -> Self {
        let state = State {
            policy: Policy::new(limits, fastrand::u64(..)),
            queues: Queues::default(),
            timers: Timers::new(limits.timer_shards),
            worker_requested: false,
            worker_coming: false,
            idle: Vec::new(),
            completed: 0,
            stopped: false,
            next_worker: 0,
            clock_alarm: 0,
        };
        Self {
            state: Mutex::new(state),
            start_thread,
            started: Instant::now(),
            clock: Condvar::new(),
        }
    }

    pub fn now(&self) -> Millis {
        self.started.elapsed().as_millis() as Millis
    }

    /// Changes the state, then acts on what follows. Does nothing once the pool has stopped.
    pub fn update(self: &Arc<Self>, change: impl FnOnce(&mut State, Millis)) {
        let mut state = self.state.lock();
        if !state.stopped {
            change(&mut state, self.now());
            self.wake_threads(&mut state);
        }
    }

    /// Wakes or starts a worker if one is wanted and allowed, and the clock if its alarm is sooner.
    pub fn wake_threads(self: &Arc<Self>, state: &mut MutexGuard<State>) {
        if state.worker_requested && !state.worker_coming {
            self.add_worker(state);
        }
        if state.next_alarm() < state.clock_alarm {
            self.clock.notify_one();
        }
    }

    fn add_worker(self: &Arc<Self>, state: &mut MutexGuard<State>) {
        if !state.policy.activate() {
            return;
        }
        state.worker_coming = true;
        if let Some(sleeper) = state.idle.pop() {
            sleeper.notify_one();
            return;
        }
        let id = state.next_worker;
        state.next_worker += 1;
        // Starting a thread is slow, and the first thing that it needs is this lock.
        if let Err(error) = MutexGuard::unlocked(state, || (self.start_thread)(self.clone(), id)) {
            tracing::warn!(%error, "the pool could not start a thread");
            state.worker_coming = false;
            state.policy.deactivate();
            state.policy.retire(self.now());
        }
    }

    /// .NET's timer thread and gate thread in one: queues due shards and lets the policy inject.
    pub fn run_clock(self: &Arc<Self>) {
        let mut state = self.state.lock();
        while !state.stopped {
            let now = self.now();
            for shard in state.timers.take_due_shards(now) {
                state.push(Lane::HighPriority, Work::Shard(shard));
            }
            let work_waiting = state.worker_requested;
            state.policy.tick(now, work_waiting);
            self.wake_threads(&mut state);

            state.clock_alarm = state.next_alarm();
            // A relative wait drifts, as .NET's does. On an exact grid the gate would fall in step
            // with items of a whole second, and see starvation just before each one ends.
            let wait = Duration::from_millis(state.clock_alarm - now);
            self.clock.wait_for(&mut state, wait);
        }
    }

    /// Drops the work that waits. Each thread leaves when its current item returns.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.stopped = true;
        self.clock.notify_one();
        state.idle.drain(..).for_each(|sleeper| _ = sleeper.notify_one());
        let abandoned = (
            std::mem::take(&mut state.queues),
            std::mem::replace(&mut state.timers, Timers::new(1)),
        );
        // Dropping work wakes whoever waits for it, and they may come for the lock.
        drop(state);
        drop(abandoned);
    }
}
