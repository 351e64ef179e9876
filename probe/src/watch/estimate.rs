//! The fallback where there are no stacks. A stale worker is inside a task, and is asleep unless
//! enough threads run to account for it. Where the system shows no thread states either, all of
//! them are asleep if the process uses no CPU.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::ThreadState;
use starvelab_inspect::steps::{Poll, Stack, TOKIO, ThreadSample, ThreadTimes};

use super::work::WorkLabels;
use crate::platform;
use crate::samples::{CurrentWork, Role, RuntimeSample, ThreadId};

/// The share of a core that a process may use with none of its stale workers running.
const BACKGROUND_CORES: f64 = 0.15;

pub(super) struct Estimate {
    pub has_thread_states: bool,
    /// The time of the last sample, and the process's CPU time then.
    previous: (Instant, Duration),
    cores_used: f64,
    /// Each thread's count of polls, and the CPU time that it is taken to have used.
    polls: HashMap<ThreadId, u64>,
    cpu: HashMap<ThreadId, Duration>,
}

impl Estimate {
    pub fn new(has_thread_states: bool) -> Self {
        let previous = (Instant::now(), platform::process_cpu_time());
        let (polls, cpu) = Default::default();
        Self { has_thread_states, previous, cores_used: 0.0, polls, cpu }
    }

    /// The stale workers of the probe's own runtime and, without thread states, registered pools.
    pub fn sample(
        &mut self,
        current_work: &[CurrentWork],
        labels: &WorkLabels,
        runtime: &RuntimeSample,
        (now, cpu): (Instant, Duration),
    ) -> Vec<ThreadSample> {
        let (before, cpu_before) = std::mem::replace(&mut self.previous, (now, cpu));
        let cores = cpu.saturating_sub(cpu_before).div_duration_f64(now - before).min(1e3);
        self.cores_used += (cores - self.cores_used) / 2.0;

        let stale = runtime.count_stale(Duration::ZERO);
        let process_runs = self.cores_used >= BACKGROUND_CORES;
        let runnable = match self.has_thread_states && stale > 0 {
            true => platform::runnable_threads(),
            false => stale * usize::from(process_runs),
        };
        let mut sleepers_left = stale.saturating_sub(runnable);
        let mut threads = Vec::new();
        for work in self.stale_work(current_work, stale) {
            let is_known = self.has_thread_states && work.route.is_some();
            let may_sleep = !(is_known && platform::is_runnable(work.thread));
            let sleeps = may_sleep && sleepers_left > 0;
            sleepers_left -= usize::from(sleeps);
            if sleeps || !(is_known && may_sleep) {
                let mut thread = labels.worker(in_task(&work, !sleeps), &work);
                thread.work.pool = Some(TOKIO.into());
                threads.push(thread);
            }
        }
        if !self.has_thread_states {
            let in_pools = current_work.iter().filter(|work| work.pool != 0);
            threads.extend(in_pools.map(|it| labels.pool_thread(in_task(it, process_runs), it)));
        }

        // The threads that run are taken to share the process's CPU time evenly.
        let running = threads.iter().filter(|thread| thread.is_running()).count().max(runnable);
        let share = (now - before).mul_f64((self.cores_used / running.max(1) as f64).min(1.0));
        let used_before = std::mem::take(&mut self.cpu);
        for thread in threads.iter_mut().filter(|thread| thread.is_running()) {
            thread.times.cpu =
                used_before.get(&thread.id).map_or(Duration::ZERO, |cpu| *cpu + share);
            self.cpu.insert(thread.id, thread.times.cpu);
        }
        threads
    }

    /// What each stale worker is doing: a poll that the layer has seen since the last sample, or
    /// else nothing known, under a made-up thread id.
    fn stale_work(&mut self, current_work: &[CurrentWork], stale: usize) -> Vec<CurrentWork> {
        let polls = current_work.iter().map(|work| (work.thread, work.polls)).collect();
        let before = std::mem::replace(&mut self.polls, polls);
        let in_long_poll = |work: &&CurrentWork| {
            let is_on_worker = work.pool == 0 && work.route.is_some() && !work.handed_over;
            is_on_worker && before.get(&work.thread) == Some(&work.polls)
        };
        let unknown =
            (0..).map(|n| CurrentWork { thread: ThreadId::MAX - n, ..Default::default() });
        current_work.iter().filter(in_long_poll).copied().chain(unknown).take(stale).collect()
    }
}

fn in_task(work: &CurrentWork, runs: bool) -> ThreadSample {
    // Outside the layer it is one long computation, until Tokio's counters say otherwise.
    let computation = (runs && work.route.is_none()).then(|| {
        let stack = Stack { role: Role::Polling, current_thread: false, frames: Vec::new() };
        Poll { id: 0, exact: false, stack: Some(Arc::new(stack)) }
    });
    ThreadSample {
        id: work.thread,
        state: if runs { ThreadState::Running } else { ThreadState::Sleeping },
        times: ThreadTimes { turns: work.polls, ..ThreadTimes::default() },
        role: Some(Role::Polling),
        poll: computation,
        ..ThreadSample::default()
    }
}
