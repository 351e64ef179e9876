//! Follows one thread from sample to sample, and reads no more of it than has changed.

use super::running::RunningWatch;
use crate::process::{ProcFile, Process};
use crate::sample::{ThreadId, ThreadSample, ThreadState, ThreadTimes};
use crate::stack::{Role, SleepDetail};
use crate::stacks::{StackReader, Syscall};

pub(super) struct Thread {
    process: Process,
    pub latest: ThreadSample,
    is_new: bool,
    schedstat: Option<ProcFile>,
    syscall: Option<ProcFile>,
    /// The places where it has been found parked, which need no second unwinding.
    parked_at: Vec<(Syscall, SleepDetail)>,
    last_sp: Option<u64>,
    running: RunningWatch,
}

impl Thread {
    pub fn new(process: Process, id: ThreadId) -> Self {
        let latest = ThreadSample { id, ..ThreadSample::default() };
        Self {
            process,
            latest,
            is_new: true,
            schedstat: None,
            syscall: None,
            parked_at: Vec::new(),
            last_sp: None,
            running: RunningWatch::default(),
        }
    }

    /// Whether each sample should read it. A running thread may have become a worker.
    pub fn is_followed(&self) -> bool {
        let latest = &self.latest;
        latest.is_worker()
            || latest.role == Some(Role::MainTask)
            || latest.state == ThreadState::Running
    }

    /// Brings `latest` up to date. `None` once the thread has exited.
    pub fn read(&mut self, stacks: Option<&mut StackReader>, keep_open: bool) -> Option<()> {
        self.latest.poll = None;
        let alive = self.update(stacks);
        if !(keep_open && self.latest.is_worker()) {
            (self.schedstat, self.syscall) = (None, None);
        }
        alive
    }

    /// Adds to `latest` the poll that it is running, if it has kept running.
    pub fn find_poll(&mut self, stacks: &mut StackReader) {
        self.running.sample(stacks, &mut self.latest, self.last_sp);
    }

    fn update(&mut self, stacks: Option<&mut StackReader>) -> Option<()> {
        self.schedstat = self.schedstat.take().or_else(|| self.open("schedstat"));
        let times = self.times()?;
        let has_run = std::mem::replace(&mut self.latest.times, times) != times || times.turns == 0;
        let known = self.latest.asleep.take().filter(|_| !has_run);
        // A thread that was woken shows no change until it gets a core. That matters only in a task.
        if known.as_ref().is_some_and(|asleep| asleep.stack.role != Role::Polling) {
            self.latest.asleep = known;
            return Some(());
        }
        let Some(stacks) = stacks else {
            return self.read_stat();
        };
        if std::mem::take(&mut self.is_new) {
            self.read_stat()?;
        }
        self.syscall = self.syscall.take().or_else(|| self.open("syscall"));
        let Some(syscall) = Syscall::read(self.syscall.as_ref()?) else {
            self.latest.state = ThreadState::Running;
            return if self.latest.is_worker() { Some(()) } else { self.read_stat() };
        };
        self.last_sp = Some(syscall.sp);
        if known.is_some() {
            self.latest.asleep = known;
            return Some(());
        }
        match self.parked_at.iter().find(|(place, _)| *place == syscall) {
            Some((_, parked)) => {
                self.latest.state = ThreadState::Sleeping;
                self.set_asleep(parked.clone());
            }
            None => self.read_stack(stacks, syscall)?,
        }
        Some(())
    }

    fn read_stack(&mut self, stacks: &mut StackReader, syscall: Syscall) -> Option<()> {
        self.read_stat()?;
        let stayed = || {
            self.syscall.as_ref().and_then(Syscall::read) == Some(syscall)
                && self.times() == Some(self.latest.times)
        };
        let asleep = stacks.asleep(syscall, stayed);
        match asleep.filter(|_| self.latest.state != ThreadState::Running) {
            Some(asleep) if asleep.stack.role == Role::Scheduling => {
                self.parked_at.insert(0, (syscall, asleep.clone()));
                self.parked_at.truncate(4);
                self.set_asleep(asleep);
            }
            Some(asleep) => self.set_asleep(asleep),
            None => self.latest.state = ThreadState::Running,
        }
        Some(())
    }

    fn set_asleep(&mut self, asleep: SleepDetail) {
        self.latest.role = Some(asleep.stack.role);
        self.latest.current_thread = asleep.stack.current_thread;
        self.latest.asleep = Some(asleep);
    }

    fn read_stat(&mut self) -> Option<()> {
        let stat = self.open("stat")?.stat()?;
        (self.latest.name, self.latest.state) = (stat.name.into(), stat.state?);
        Some(())
    }

    fn times(&self) -> Option<ThreadTimes> {
        let coarse =
            || Some(ThreadTimes { cpu: self.open("stat")?.stat()?.cpu, ..Default::default() });
        self.schedstat.as_ref().and_then(ProcFile::times).or_else(coarse)
    }

    fn open(&self, file: &str) -> Option<ProcFile> {
        self.process.open_for(self.latest.id, file)
    }
}
