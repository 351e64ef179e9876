//! Finds the workers in a sample, and those that are stalled.

mod history;
mod pools;
mod unaccepted;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::classified::{ClassifiedSample, Stall};
use super::contention::Contention;
use crate::diagnosis::{Kind, Wait, WorkerSample, WorkerState};
use crate::sample::{Sample, ThreadSample, ThreadState};
use crate::stack::Role;
use crate::thresholds::{
    IDLE_MAIN_THREAD, LONG_POLL, MAX_INTERVAL, STANDING_QUEUE_TIME, UNACCEPTED,
    UNACCEPTED_BEHIND_COMPUTATION,
};
use history::Histories;
use pools::pools;
use unaccepted::Unaccepted;

pub struct Workers {
    /// The moment that the samples' times count from.
    start: Instant,
    histories: Histories,
    unaccepted: Unaccepted,
    /// For each pool, the share of recent time in which one of its workers waited for a lock.
    queue_shares: HashMap<String, f64>,
    /// The time and the CPU time of the previous sample.
    previous: Option<(Duration, Duration)>,
    previous_interval: Duration,
    cores_used: f64,
}

impl Workers {
    pub fn new(start: Instant) -> Self {
        Self {
            start,
            histories: Histories::default(),
            unaccepted: Unaccepted::default(),
            queue_shares: HashMap::new(),
            previous: None,
            previous_interval: Duration::ZERO,
            cores_used: 0.0,
        }
    }

    pub fn classify(&mut self, sample: &Sample) -> ClassifiedSample {
        let mut classified = self.record(sample);
        if sample.stopped {
            // A worker that was stopped inside a task is not blocked by that task.
            for (pool, threads) in pools(sample, |_| false) {
                let parked = |thread| self.worker(thread, &pool, WorkerState::Parked);
                classified.workers.extend(threads.into_iter().map(parked));
            }
            return classified;
        }
        let is_idle = |thread: &ThreadSample| {
            let history = self.histories.of(thread);
            let has_rested = !history.has_run || sample.at - history.last_ran >= IDLE_MAIN_THREAD;
            has_rested && state(thread) == WorkerState::Parked
        };
        for (pool, threads) in pools(sample, is_idle) {
            let contention = self.contention(&pool, &threads, sample, classified.interval);
            classified.stalls.extend(self.stalls(&pool, &threads, &contention, sample));
            for thread in threads {
                classified.workers.push(self.worker(thread, &pool, state(thread)));
                classified.blocked_time += self.blocked_time(thread, sample, classified.interval);
            }
        }
        let is_parked = |worker: &WorkerSample| worker.state == WorkerState::Parked;
        if classified.stalls.is_empty() && classified.workers.iter().any(is_parked) {
            classified.stalls.extend(self.blocked_main_task(sample));
        }
        classified.workers.sort_by_key(|worker| worker.id);
        self.previous_interval = classified.interval;
        classified
    }

    /// Returns the sample's times, with no workers yet.
    fn record(&mut self, sample: &Sample) -> ClassifiedSample {
        self.histories.record(sample);
        if let Some(waiting) = sample.accept_queue {
            self.unaccepted.record(waiting, sample.at);
        }
        let now = (sample.at, sample.cpu);
        let (before, cpu_before) = self.previous.replace(now).unwrap_or(now);
        let (elapsed, cpu) = (sample.at - before, sample.cpu.saturating_sub(cpu_before));
        // A mean over about the last fifth of a second, however far apart the samples are.
        let weight = (elapsed.as_secs_f64() * 5.0).min(1.0);
        self.cores_used +=
            (cpu.as_secs_f64() / elapsed.as_secs_f64().max(1e-3) - self.cores_used) * weight;
        let empty = ClassifiedSample::empty(self.start + sample.at, elapsed.min(MAX_INTERVAL));
        ClassifiedSample { cores_used: self.cores_used, ..empty }
    }

    fn worker(&self, thread: &ThreadSample, pool: &str, state: WorkerState) -> WorkerSample {
        let route = thread.work.route.filter(|_| state != WorkerState::Parked).map(str::to_owned);
        let number = self.histories.of(thread).number.unwrap_or_default();
        WorkerSample { route, ..WorkerSample::new(number, pool, state) }
    }

    fn blocked_time(&self, thread: &ThreadSample, sample: &Sample, interval: Duration) -> Duration {
        match sample.at - self.histories.of(thread).last_ran {
            _ if !thread.is_blocked() => Duration::ZERO,
            // Its first sample counted a whole interval, of which a long block takes half on
            // average. That evens out at the block's end only if the intervals are alike.
            lasted if lasted == interval => {
                (interval * 3).saturating_sub(self.previous_interval) / 2
            }
            _ => interval,
        }
    }

    fn contention(
        &mut self,
        pool: &str,
        threads: &[&ThreadSample],
        sample: &Sample,
        interval: Duration,
    ) -> Contention {
        let blocked = threads.iter().filter(|thread| thread.is_blocked());
        let waits = blocked.filter_map(|thread| thread.asleep.as_ref());
        let queues = waits.clone().any(|asleep| asleep.wait == Wait::Lock);
        if queues {
            self.queue_shares.entry(pool.to_owned()).or_default();
        }
        let queue_share = self.queue_shares.get_mut(pool).map_or(0.0, |share| {
            *share += (f64::from(u8::from(queues)) - *share)
                * interval.div_duration_f64(STANDING_QUEUE_TIME);
            *share
        });
        let sampled = || sample.threads.iter().filter(|thread| thread.is_running()).count();
        let runnable = sample.runnable.unwrap_or_else(sampled);
        Contention {
            possible_lock_holder: waits.clone().any(|asleep| !asleep.is_contention()),
            runnable,
            cpu_share: self.histories.cpu_share().unwrap_or(self.cores_used / runnable as f64),
            others_wait: threads.iter().all(|thread| state(thread) != WorkerState::Parked),
            queue_share,
        }
    }

    fn stalls(
        &self,
        pool: &str,
        threads: &[&ThreadSample],
        contention: &Contention,
        sample: &Sample,
    ) -> Vec<Stall> {
        let stall = |thread: &&ThreadSample| {
            let stall = match thread.is_running() {
                true => self.computation(thread, sample.at)?,
                false => self.block(thread, contention, sample)?,
            };
            Some(Stall { thread: thread.id, route: thread.work.route, pool: pool.into(), ..stall })
        };
        let mut stalls: Vec<_> = threads.iter().filter_map(stall).collect();
        let current_thread = threads[0].current_thread;
        // `block_in_place` leaves another thread free to do the worker's job. In a pool that it
        // knows, the probe has other evidence.
        let may_be_in_place =
            sample.hides_block_in_place && !current_thread && threads[0].work.pool.is_none();
        if may_be_in_place && stalls.len() < threads.len() {
            return Vec::new();
        }

        // Only a runtime that has sockets is sure to wait for them in epoll.
        let waits_for_no_io = |thread: &&&ThreadSample| {
            let asleep = thread.asleep.as_ref();
            asleep.is_some_and(|at| at.stack.role == Role::Scheduling && at.poller.is_none())
        };
        let parked = threads.iter().filter(waits_for_no_io).count();
        let nobody_polls = self.unaccepted.listens() && parked + stalls.len() == threads.len();
        let holds_up_connections =
            nobody_polls && self.unaccepted.time() >= UNACCEPTED_BEHIND_COMPUTATION;
        for stall in &mut stalls {
            stall.may_yield &=
                !(holds_up_connections && stall.seen_for >= UNACCEPTED_BEHIND_COMPUTATION);
            stall.stops_io = nobody_polls && parked > 0 && !current_thread;
        }
        stalls
    }

    fn computation(&self, thread: &ThreadSample, now: Duration) -> Option<Stall> {
        let poll = self.histories.of(thread).poll?;
        let stack = thread.poll.as_ref().and_then(|poll| poll.stack.clone());
        let is_counted = thread.work.poll.is_some();
        let lasted = thread.times.cpu.saturating_sub(poll.cpu_at_start);
        (lasted >= LONG_POLL && (is_counted || stack.is_some())).then(|| Stall {
            kind: Kind::WorkerBusy,
            lasted,
            seen_for: now - poll.first_seen,
            lost_earlier: Some(poll.used_before).filter(|&it| it < LONG_POLL).unwrap_or_default(),
            stack,
            may_yield: !is_counted && !thread.poll.as_ref().is_some_and(|poll| poll.exact),
            ..Stall::default()
        })
    }

    fn block(&self, thread: &ThreadSample, others: &Contention, sample: &Sample) -> Option<Stall> {
        let lasted = sample.at - self.histories.of(thread).last_ran;
        let is_fault = match &thread.asleep {
            Some(asleep) => others.is_fault(asleep, lasted),
            None => sample.without_stacks,
        };
        (thread.is_blocked() && is_fault).then(|| asleep_for(thread, lasted))
    }

    /// `#[tokio::main]`'s own future runs on no worker, and blocking there is often harmless. It is
    /// a stall when connections wait although a worker is free to accept them.
    fn blocked_main_task(&self, sample: &Sample) -> Option<Stall> {
        let waited = Some(self.unaccepted.time()).filter(|&time| time >= UNACCEPTED)?;
        let is_blocked = |thread: &&ThreadSample| {
            thread.role == Some(Role::MainTask)
                && thread.asleep.is_some()
                && thread.state != ThreadState::Stopped
        };
        sample.threads.iter().find(is_blocked).map(|thread| asleep_for(thread, waited))
    }
}

fn asleep_for(thread: &ThreadSample, lasted: Duration) -> Stall {
    Stall {
        thread: thread.id,
        lasted,
        seen_for: lasted,
        stack: thread.asleep.as_ref().map(|asleep| asleep.stack.clone()),
        wait: thread.asleep.as_ref().map(|asleep| (asleep.wait, asleep.call.clone())),
        ..Stall::default()
    }
}

fn state(thread: &ThreadSample) -> WorkerState {
    match (thread.is_running(), thread.is_blocked()) {
        (true, _) => WorkerState::Running,
        (_, true) => WorkerState::Blocked,
        _ => WorkerState::Parked,
    }
}
