//! The threads of one process, each as it was when last read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::thread::Thread;
use crate::process::Process;
use crate::sample::{ThreadId, ThreadSample};
use crate::stack::Role;
use crate::stacks::StackReader;

/// Threads whose files stay open between samples, which is well within the usual limit of 1,024.
/// So a service that runs out of descriptors is still watched by its probe.
const MAX_KEPT_OPEN: usize = 256;

pub struct Threads {
    process: Process,
    pub stacks: Option<StackReader>,
    threads: BTreeMap<ThreadId, Thread>,
    kept_open: usize,
    /// Where the last scan ran out of time.
    first_unread: Option<ThreadId>,
    /// The thread that does the reading, if it is one of them. Scans leave it out.
    pub reader: Option<ThreadId>,
}

impl Threads {
    pub fn new(process: Process, stacks: Option<StackReader>) -> Self {
        let threads = BTreeMap::new();
        Self { process, stacks, threads, kept_open: 0, first_unread: None, reader: None }
    }

    pub fn iter(&self) -> impl Iterator<Item = &ThreadSample> + Clone {
        self.threads.values().map(|thread| &thread.latest)
    }

    pub fn get(&self, id: ThreadId) -> Option<&ThreadSample> {
        self.threads.get(&id).map(|thread| &thread.latest)
    }

    /// Reads every thread, and for `max_time` the stacks of those with `name`, or of all. Returns
    /// whether that was enough. If not, the next scan goes on from there.
    pub fn scan(&mut self, name: Option<&str>, max_time: Duration) -> bool {
        for id in self.process.threads().into_iter().filter(|&id| Some(id) != self.reader) {
            self.threads.entry(id).or_insert_with(|| Thread::new(self.process, id));
        }
        let (began, first) = (Instant::now(), self.first_unread.take().unwrap_or_default());
        let order = self.threads.range(first..).chain(self.threads.range(..first));
        self.kept_open = 0;
        for id in order.map(|(id, _)| *id).collect::<Vec<_>>() {
            if began.elapsed() >= max_time {
                self.first_unread.get_or_insert(id);
            }
            let Some(thread) = self.threads.get_mut(&id) else { continue };
            if thread
                .scan(self.stacks.as_mut().filter(|_| self.first_unread.is_none()), name)
                .is_none()
            {
                self.threads.remove(&id);
            } else if thread.latest.is_worker() && self.kept_open < MAX_KEPT_OPEN {
                self.kept_open += 1;
            } else {
                thread.close_files();
            }
        }
        self.first_unread.is_none()
    }

    /// Reads one thread, or gives `None` once it has exited. Its stack is unwound only until the
    /// `deadline`. A thread that sleeps at the same address and depth as before, and for the same
    /// `job`, is taken to have the same stack.
    pub fn read(
        &mut self,
        id: ThreadId,
        job: Option<u32>,
        deadline: Option<Instant>,
    ) -> Option<&ThreadSample> {
        self.locate(id, job);
        self.read_stack(id, job, deadline)
    }

    /// The first half of `read`. Reading a stack takes long enough to disturb the other threads, so
    /// a sample first locates them all.
    pub fn locate(&mut self, id: ThreadId, job: Option<u32>) {
        let thread = self.threads.entry(id).or_insert_with(|| Thread::new(self.process, id));
        let was_open = thread.has_open_files();
        if thread.locate(self.stacks.is_some(), job).is_none() {
            self.threads.remove(&id);
        } else if !was_open {
            self.kept_open += 1;
            if self.kept_open > MAX_KEPT_OPEN {
                thread.close_files();
            }
        }
    }

    /// The second half of `read`.
    pub fn read_stack(
        &mut self,
        id: ThreadId,
        job: Option<u32>,
        deadline: Option<Instant>,
    ) -> Option<&ThreadSample> {
        let thread = self.threads.get_mut(&id)?;
        self.stacks.iter_mut().for_each(|stacks| thread.read_stack(stacks, job, deadline));
        Some(&thread.latest)
    }

    /// The runtime marks of any thread that Tokio started. Workers get theirs unasked.
    pub fn runtime_marks(&mut self, id: ThreadId) -> Option<Arc<[u64]>> {
        let thread = self.threads.get_mut(&id)?;
        thread.find_runtime_marks(self.stacks.as_mut()?);
        Some(Arc::clone(&thread.latest.runtime_marks))
    }

    /// Notices the threads that were woken, but have not had a core yet.
    pub fn read_states(&mut self) {
        self.threads.values_mut().for_each(Thread::read_state);
    }

    /// Adds the poll that a thread is running, and its role. It takes a few calls in a row, and one
    /// that is not `wanted` ends the series.
    pub fn find_poll(&mut self, id: ThreadId, wanted: bool) {
        let Some(thread) = self.threads.get_mut(&id) else { return };
        match self.stacks.as_mut().filter(|stacks| wanted && stacks.coverage().shows_roles()) {
            Some(stacks) => thread.find_poll(stacks),
            None => thread.running.stop(),
        }
    }

    /// Whether a worker is in a poll whose length is not known yet.
    pub(crate) fn has_undecided_poll(&self) -> bool {
        self.threads.values().any(|it| it.latest.is_worker() && it.running.is_undecided())
    }

    /// Takes a running thread's role from a stack that was copied by other means.
    pub fn set_role(&mut self, id: ThreadId, role: Role) {
        self.threads.entry(id).and_modify(|thread| thread.latest.role = Some(role));
    }
}
