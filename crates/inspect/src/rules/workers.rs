//! Finds the workers in a sample, and those that are stalled, from their stacks alone.

use std::collections::HashMap;
use std::time::Duration;

use super::classified::Stall;
use super::contention::Contention;
use crate::diagnosis::{Kind, WorkerSample, WorkerState};
use crate::sample::{Sample, ThreadId, ThreadSample, ThreadState, ThreadTimes};
use crate::stack::Role;
use crate::thresholds::{LONG_POLL, LONG_RUN, UNACCEPTED_FROM_OUTSIDE};

#[derive(Default)]
pub(super) struct Workers {
    threads: HashMap<ThreadId, History>,
    /// Recent CPU time of the sampled threads, and their recent time waiting for a core.
    cpu: f64,
    core_wait: f64,
    /// The first and the last of a series of samples in which connections waited, and none left.
    unaccepted: Option<(Duration, Duration)>,
    waiting: u32,
    listens: bool,
}

struct History {
    times: ThreadTimes,
    last_ran: Duration,
    /// The poll that it is running, and its CPU time when that was first seen.
    poll: Option<(u64, Duration)>,
    /// Its number among the workers, which a later one takes over.
    worker: Option<usize>,
}

impl Workers {
    pub fn classify(&mut self, sample: &Sample) -> (Vec<WorkerSample>, Vec<Stall>) {
        self.record(sample);
        let (mut workers, mut stalls) = (Vec::new(), Vec::new());
        for (pool, threads) in runtimes(sample) {
            let parked = threads.iter().filter(|thread| state(thread) == WorkerState::Parked);
            let running = |thread: &&ThreadSample| thread.state == ThreadState::Running;
            let in_tasks = threads.iter().filter(|thread| state(thread) == WorkerState::Blocked);
            let contention = Contention {
                possible_lock_holder: (in_tasks.filter_map(|thread| thread.asleep.as_ref()))
                    .any(|asleep| !asleep.is_contention()),
                runnable: sample.threads.iter().filter(running).count(),
                cpu_share: self.cpu / (self.cpu + self.core_wait).max(1e-9),
                others_wait: parked.clone().count() == 0,
            };
            // Only a runtime that has sockets is sure to wait for them in epoll.
            let stops_io = self.listens
                && !contention.others_wait
                && !threads.iter().any(|thread| thread.current_thread || running(thread))
                && parked
                    .clone()
                    .all(|thread| thread.asleep.as_ref().is_some_and(|at| at.poller.is_none()));
            let earlier = stalls.len();
            for thread in &threads {
                let id = self.threads[&thread.id].worker.unwrap_or_default();
                workers.push(WorkerSample::new(id, &pool, state(thread)));
                let stall = self.stall(thread, &contention, sample.at);
                stalls.extend(stall.map(|stall| Stall { pool: pool.clone(), stops_io, ..stall }));
            }
            // `block_in_place` leaves another thread free to do the worker's job.
            if sample.hides_block_in_place
                && !threads[0].current_thread
                && stalls.len() - earlier < threads.len()
            {
                stalls.truncate(earlier);
            }
        }
        if stalls.is_empty() && workers.iter().any(|worker| worker.state == WorkerState::Parked) {
            stalls.extend(self.blocked_main_task(sample));
        }
        workers.sort_by_key(|worker| worker.id);
        (workers, stalls)
    }

    fn record(&mut self, sample: &Sample) {
        let mut before = std::mem::take(&mut self.threads);
        (self.cpu, self.core_wait) = (self.cpu * 0.9, self.core_wait * 0.9);
        for thread in &sample.threads {
            let (times, before) = (thread.times, before.remove(&thread.id));
            let mut history =
                before.unwrap_or(History { times, last_ran: sample.at, poll: None, worker: None });
            let waited = |times: ThreadTimes| times.core_wait.unwrap_or_default();
            self.cpu += times.cpu.saturating_sub(history.times.cpu).as_secs_f64();
            self.core_wait += waited(times).saturating_sub(waited(history.times)).as_secs_f64();
            if history.times != times || thread.state == ThreadState::Running {
                (history.times, history.last_ran) = (times, sample.at);
            }
            history.poll = thread.poll.as_ref().map(|poll| {
                history.poll.filter(|(id, _)| *id == poll.id).unwrap_or((poll.id, times.cpu))
            });
            history.worker = history.worker.filter(|_| thread.is_worker());
            self.threads.insert(thread.id, history);
        }
        for thread in sample.threads.iter().filter(|thread| thread.is_worker()) {
            if self.threads[&thread.id].worker.is_none() {
                let free = (0..).find(|&id| self.threads.values().all(|t| t.worker != Some(id)));
                self.threads.entry(thread.id).and_modify(|history| history.worker = free);
            }
        }
        if let Some(waiting) = sample.accept_queue {
            let none_left = waiting >= std::mem::replace(&mut self.waiting, waiting);
            let since = self.unaccepted.filter(|_| none_left).map_or(sample.at, |(since, _)| since);
            (self.listens, self.unaccepted) = (true, (waiting > 0).then_some((since, sample.at)));
        }
    }

    fn stall(&self, thread: &ThreadSample, others: &Contention, now: Duration) -> Option<Stall> {
        let history = &self.threads[&thread.id];
        if let (Some(poll), Some((_, cpu_at_start))) = (&thread.poll, history.poll) {
            let lasted = thread.times.cpu.saturating_sub(cpu_at_start);
            let long = if poll.exact { LONG_POLL } else { LONG_RUN };
            return (poll.stack.is_some() && lasted >= long).then(|| Stall {
                kind: Kind::WorkerBusy,
                thread: thread.id,
                lasted,
                stack: poll.stack.clone(),
                may_yield: !poll.exact,
                ..Stall::default()
            });
        }
        let (asleep, lasted) = (thread.asleep.as_ref()?, now - history.last_ran);
        (state(thread) == WorkerState::Blocked && others.is_fault(asleep, lasted)).then(|| Stall {
            thread: thread.id,
            lasted,
            stack: Some(asleep.stack.clone()),
            wait: Some((asleep.wait, asleep.call.clone())),
            ..Stall::default()
        })
    }

    /// `#[tokio::main]`'s own future runs on no worker, and blocking there is often harmless. It is
    /// a stall when connections wait although a worker is free to accept them.
    fn blocked_main_task(&self, sample: &Sample) -> Option<Stall> {
        let (since, last) =
            self.unaccepted.filter(|(since, last)| *last - *since >= UNACCEPTED_FROM_OUTSIDE)?;
        let thread = sample.threads.iter().find(|thread| thread.role == Some(Role::MainTask))?;
        let asleep = thread.asleep.as_ref().filter(|_| thread.state != ThreadState::Stopped)?;
        Some(Stall {
            thread: thread.id,
            lasted: last - since,
            stack: Some(asleep.stack.clone()),
            wait: Some((asleep.wait, asleep.call.clone())),
            ..Stall::default()
        })
    }
}

fn state(thread: &ThreadSample) -> WorkerState {
    match (thread.state, thread.asleep.as_ref().map(|asleep| asleep.stack.role)) {
        (ThreadState::Running, _) => WorkerState::Running,
        (ThreadState::Sleeping | ThreadState::Uninterruptible, Some(Role::Polling)) => {
            WorkerState::Blocked
        }
        _ => WorkerState::Parked,
    }
}

/// The workers, grouped by what shows that they share their work: their kind of runtime and their
/// name. Workers of a multi-thread runtime that each have a name of their own are one group.
fn runtimes(sample: &Sample) -> HashMap<String, Vec<&ThreadSample>> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for thread in sample.threads.iter().filter(|thread| thread.is_worker()) {
        by_name.entry((&thread.name, thread.current_thread)).or_default().push(thread);
    }
    let mut runtimes: HashMap<_, Vec<_>> = HashMap::new();
    for ((name, current_thread), threads) in by_name {
        let pool = match (current_thread, threads.len()) {
            (true, _) => format!("{name} (current-thread)"),
            (false, 1) => "other workers".into(),
            (false, _) => name.to_string(),
        };
        runtimes.entry(pool).or_default().extend(threads);
    }
    runtimes
}
