//! Finds the threads that may be holding a worker, where the kernel shows thread states.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::canary::Canaries;
use super::thread::{Activity, Budget, Seen, Watched};
use super::workers::Workers;
use super::{Census, Pace};
use crate::platform::{self, ThreadId};
use crate::slots::{self, Note};
use crate::stacks::{Reader, Role};

const STACKS_PER_SAMPLE: usize = 16;
/// A worker silent for this long, with no sleeping thread to explain it, calls for a census.
const UNEXPLAINED: Duration = Duration::from_millis(50);

pub(super) struct Observer {
    pub reader: Option<Reader>,
    /// The threads that are, or may be, Tokio's workers.
    workers: BTreeMap<ThreadId, Watched>,
    pool_threads: BTreeMap<ThreadId, Watched>,
    all_parked: bool,
    /// The runtime's epoll descriptor, once a worker has been seen parked on it.
    poller: Option<i32>,
    io_ready_since: Option<Instant>,
    census: Census,
    census_pace: Pace,
}

impl Observer {
    pub fn new(reader: Option<Reader>) -> Self {
        Self {
            reader,
            workers: BTreeMap::new(),
            pool_threads: BTreeMap::new(),
            all_parked: true,
            poller: None,
            io_ready_since: None,
            census: Census::default(),
            census_pace: Pace::default(),
        }
    }

    /// Whether a stack alone proves that its thread holds a worker.
    pub fn is_exact(&self) -> bool {
        self.reader.as_ref().is_some_and(Reader::sees_inlined_frames)
    }

    /// Whether it is known that no parked worker waits for I/O and timers.
    pub fn io_is_undriven(&self) -> bool {
        let polls = |watched: &Watched| watched.poller().is_some();
        self.reader.is_some() && !self.all_parked && !self.workers.values().any(polls)
    }

    /// For how long sockets have been ready while workers were parked and I/O was undriven.
    pub fn io_waiting(&mut self, some_are_parked: bool, now: Instant) -> Duration {
        let since = self.io_ready_since.take();
        if some_are_parked && self.io_is_undriven() && self.poller.is_some_and(platform::has_events)
        {
            self.io_ready_since = since.or(Some(now));
        }
        self.io_ready_since.map_or(Duration::ZERO, |since| now - since)
    }

    /// Goes on without stacks if a worker is missing and a `setuid` call now hides it. Returns why.
    pub fn give_up_lost_access(&mut self, workers: usize) -> Option<&'static str> {
        let readable = self.workers.values().filter(|watched| watched.has_stacks()).count();
        let why = self.reader.as_ref().filter(|_| readable < workers)?.lost_access()?;
        *self = Self::new(None);
        Some(why)
    }

    /// Stops following a thread whose stack shows that it is no worker.
    pub fn dismiss(&mut self, thread: ThreadId) {
        self.workers.remove(&thread);
    }

    pub fn take_census(&mut self, canaries: &Canaries) -> &Census {
        self.census.update(canaries.thread_family(), self.reader.as_mut());
        &self.census
    }

    pub fn look(
        &mut self,
        workers: &Workers,
        notes: &[Note],
        canaries: &Canaries,
        now: Instant,
    ) -> Vec<Seen> {
        let mut seen = self.look_at_workers(workers, notes, now);
        let asleep =
            seen.iter().filter(|seen| matches!(seen.activity, Activity::Asleep { .. })).count();
        let explained = if self.is_exact() { asleep } else { 0 };
        self.find_workers(workers.all.len(), workers.silent_for(UNEXPLAINED) > explained, canaries);
        self.poller = self.workers.values().find_map(Watched::poller).or(self.poller);
        seen.extend(self.look_at_pools(notes, now));
        seen
    }

    fn look_at_workers(&mut self, workers: &Workers, notes: &[Note], now: Instant) -> Vec<Seen> {
        let worth_a_look = match self.is_exact() {
            true => workers.unparked(),
            false => workers.silent_for(Duration::ZERO),
        };
        self.all_parked = worth_a_look == 0;
        if self.all_parked {
            self.workers.values_mut().for_each(Watched::rest);
            return Vec::new();
        }
        let with_stacks = self.reader.is_some();
        let mut budget = Budget {
            reader: self.reader.as_mut(),
            stacks: self.workers.len().max(STACKS_PER_SAMPLE),
        };
        let mut seen = Vec::new();
        for (&thread, watched) in &mut self.workers {
            let note = notes.iter().find(|note| note.thread == thread);
            let note = note.copied().unwrap_or(Note { thread, ..Note::default() });
            let in_task = |seen: &Seen| match &seen.activity {
                Activity::Asleep { detail: Some(asleep), .. } => asleep.stack.role == Role::Polling,
                Activity::Asleep { detail: None, .. } => !with_stacks,
                Activity::Running { .. } => true,
            };
            seen.extend(watched.look(note, now, &mut budget).filter(in_task).filter(is_current));
        }
        seen
    }

    fn look_at_pools(&mut self, notes: &[Note], now: Instant) -> Vec<Seen> {
        let with_stacks = self.reader.is_some();
        let mut budget = Budget { reader: self.reader.as_mut(), stacks: STACKS_PER_SAMPLE };
        let mut before = std::mem::take(&mut self.pool_threads);
        let mut seen = Vec::new();
        for &note in notes.iter().filter(|note| note.pool != 0 && note.working) {
            let mut watched = before
                .remove(&note.thread)
                .unwrap_or_else(|| Watched::new(note.thread, with_stacks));
            seen.extend(watched.look(note, now, &mut budget).filter(is_current));
            self.pool_threads.insert(note.thread, watched);
        }
        // Threads that are idle for now keep what is known of them.
        before.retain(|&thread, _| notes.iter().any(|note| note.thread == thread));
        before.values_mut().for_each(Watched::rest);
        self.pool_threads.append(&mut before);
        seen
    }

    /// Keeps the list of workers up to date, as `block_in_place` moves them between threads.
    fn find_workers(&mut self, expected: usize, urgent: bool, canaries: &Canaries) {
        let with_stacks = self.reader.is_some();
        if canaries.is_current_thread() {
            let sole = canaries.main_thread();
            self.workers.retain(|&thread, _| thread == sole);
            self.workers.entry(sole).or_insert_with(|| Watched::new(sole, with_stacks));
            return;
        }
        let is_worker = |role| matches!(role, Some(Role::Scheduling | Role::Polling));
        self.workers.retain(|_, watched| watched.role.is_none() || is_worker(watched.role));
        let known = |workers: &BTreeMap<_, Watched>| {
            workers.values().filter(|watched| watched.role.is_some()).count()
        };
        let (gap, ratio) = match (urgent, with_stacks && known(&self.workers) < expected) {
            (true, _) => (Duration::from_millis(60), 20),
            (false, true) => (Duration::from_millis(100), 200),
            (false, false) => (Duration::from_secs(5), 2000),
        };
        let census = || self.census.update(canaries.thread_family(), self.reader.as_mut());
        if self.census_pace.run(gap, ratio, census).is_none() {
            return;
        }

        let threads = &self.census.threads;
        if threads.is_empty() {
            return; // The process is out of file descriptors; keep those that are open.
        }
        self.workers.retain(|thread, watched| threads.contains_key(thread) && watched.is_alive());
        let parked = threads.values().filter(|counted| counted.role() == Some(Role::Scheduling));
        self.poller =
            parked.filter_map(|counted| counted.asleep.as_ref()?.poller).next().or(self.poller);
        for (&thread, counted) in threads {
            match counted.role() {
                Some(role) if is_worker(Some(role)) => {
                    self.workers
                        .entry(thread)
                        .or_insert_with(|| Watched::new(thread, true))
                        .confirm(role);
                }
                Some(_) => drop(self.workers.remove(&thread)),
                None => {}
            }
        }
        // A running thread shows no stack, so it may be one of the workers still missing.
        if known(&self.workers) >= expected {
            self.workers.retain(|_, watched| watched.role.is_some());
            return;
        }
        for (&thread, _) in threads.iter().filter(|(_, counted)| counted.runnable || !with_stacks) {
            self.workers.entry(thread).or_insert_with(|| Watched::new(thread, with_stacks));
        }
    }
}

/// Whether the thread is still where its note says, so that route and stack belong together.
fn is_current(seen: &Seen) -> bool {
    let running = matches!(seen.activity, Activity::Running { .. });
    running
        || slots::note(seen.note.slot)
            .is_none_or(|note| note.thread != seen.note.thread || note == seen.note)
}
