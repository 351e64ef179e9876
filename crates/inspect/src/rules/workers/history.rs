//! What the earlier samples say about each thread.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::sample::{Sample, TOKIO, ThreadId, ThreadSample, ThreadTimes};

#[derive(Default)]
pub(super) struct Histories {
    threads: HashMap<ThreadId, History>,
    /// Recent CPU time of the sampled threads, and their recent time waiting for a core.
    cpu: f64,
    core_wait: Option<f64>,
}

pub(super) struct History {
    times: ThreadTimes,
    /// The last sample that showed it to have run, or else its first.
    pub last_ran: Duration,
    pub has_run: bool,
    pub poll: Option<PollHistory>,
    /// Its number among the workers, which a later one takes over.
    pub number: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct PollHistory {
    id: u64,
    pub first_seen: Duration,
    pub cpu_at_start: Duration,
    /// The CPU time that it had used by the previous sample.
    pub used_before: Duration,
}

impl Histories {
    pub fn of(&self, thread: &ThreadSample) -> &History {
        &self.threads[&thread.id]
    }

    /// The share of the CPU time that the threads were ready for which they got, if it is known.
    pub fn cpu_share(&self) -> Option<f64> {
        Some(self.cpu / (self.cpu + self.core_wait?).max(1e-9))
    }

    pub fn record(&mut self, sample: &Sample) {
        let mut before = std::mem::take(&mut self.threads);
        (self.cpu, self.core_wait) = (self.cpu * 0.9, self.core_wait.map(|wait| wait * 0.9));
        for thread in &sample.threads {
            let times = thread.times;
            let new =
                History { times, last_ran: sample.at, has_run: false, poll: None, number: None };
            let mut history = before.remove(&thread.id).unwrap_or(new);
            self.cpu += times.cpu.saturating_sub(history.times.cpu).as_secs_f64();
            if let Some((now, before)) = times.core_wait.zip(history.times.core_wait) {
                *self.core_wait.get_or_insert_default() += now.saturating_sub(before).as_secs_f64();
            }
            history.record(thread, sample.at);
            self.threads.insert(thread.id, history);
        }
        self.number_workers(sample);
    }

    fn number_workers(&mut self, sample: &Sample) {
        let lowest = |thread: &ThreadSample| match thread.work.pool.as_deref() {
            Some(TOKIO) => 0,
            _ => sample.reserved_numbers,
        };
        let mut unnumbered = Vec::new();
        for thread in &sample.threads {
            let Some(history) = self.threads.get_mut(&thread.id) else { continue };
            let is_reserved = |number| number < sample.reserved_numbers;
            let fits = |&number: &usize| is_reserved(number) == is_reserved(lowest(thread));
            history.number = history.number.filter(|number| thread.is_worker() && fits(number));
            unnumbered.extend((thread.is_worker() && history.number.is_none()).then_some(thread));
        }
        if unnumbered.is_empty() {
            return;
        }
        let mut taken: HashSet<_> = self.threads.values().filter_map(|it| it.number).collect();
        for thread in unnumbered {
            let number = (lowest(thread)..).find(|&number| taken.insert(number));
            self.threads.entry(thread.id).and_modify(|history| history.number = number);
        }
    }
}

impl History {
    fn record(&mut self, thread: &ThreadSample, now: Duration) {
        let (times, before) = (thread.times, std::mem::replace(&mut self.times, thread.times));
        if before != times || thread.is_running() {
            (self.last_ran, self.has_run) = (now, true);
        }
        let id = thread.work.poll.or(thread.poll.as_ref().map(|poll| poll.id));
        self.poll = id.filter(|_| thread.is_running()).map(|id| match self.poll {
            Some(poll) if poll.id == id => {
                PollHistory { used_before: before.cpu.saturating_sub(poll.cpu_at_start), ..poll }
            }
            _ => PollHistory {
                id,
                first_seen: now,
                cpu_at_start: times.cpu,
                used_before: Duration::ZERO,
            },
        });
    }
}
