//! Follows one thread from sample to sample, and reads no more of it than has changed.

use std::time::{Duration, Instant};

use super::running::RunningWatch;
use crate::process::{ProcFile, Process};
use crate::sample::{ThreadId, ThreadSample, ThreadState, ThreadTimes};
use crate::stack::{Role, SleepDetail};
use crate::stacks::{StackReader, Syscall};
use crate::sys;

/// How long a stack that was read for a job is trusted.
const CACHE_TIME: Duration = Duration::from_secs(2);
const MAX_CACHED: usize = 8;
const MAX_MARK_TRIES: u32 = 8;

pub(super) struct Thread {
    process: Process,
    pub latest: ThreadSample,
    schedstat: Option<ProcFile>,
    syscall: Option<ProcFile>,
    cached: Vec<CachedStack>,
    /// Where it last slept inside a task, by stack pointer. A short sleep is often over before its
    /// stack has been read, and then the one that was read at the same depth stands in for it.
    earlier_blocks: Vec<(u64, SleepDetail)>,
    /// Where it was found asleep, until that stack has been read.
    unread: Option<Syscall>,
    last_sp: Option<u64>,
    mark_tries: u32,
    /// How often it had gone to sleep when its poll was last looked for.
    sleeps: Option<u64>,
    pub running: RunningWatch,
}

/// A place that needs no second unwinding: where a worker parks, or where a job sleeps.
struct CachedStack {
    syscall: Syscall,
    job: Option<(u32, Instant)>,
    asleep: SleepDetail,
}

impl Thread {
    pub fn new(process: Process, id: ThreadId) -> Self {
        let mut thread = Self {
            process,
            latest: ThreadSample { id, ..ThreadSample::default() },
            schedstat: None,
            syscall: None,
            cached: Vec::new(),
            earlier_blocks: Vec::new(),
            unread: None,
            last_sp: None,
            mark_tries: 0,
            sleeps: None,
            running: RunningWatch::default(),
        };
        thread.read_stat();
        thread
    }

    pub fn has_open_files(&self) -> bool {
        self.schedstat.is_some() || self.syscall.is_some()
    }

    pub fn close_files(&mut self) {
        (self.schedstat, self.syscall) = (None, None);
    }

    /// Like `read`, but with no stack unless it has `name`.
    pub fn scan(&mut self, stacks: Option<&mut StackReader>, name: Option<&str>) -> Option<()> {
        if self.process == Process::Own {
            let before = self.latest.times;
            self.read_times()?;
            // Only a thread that has run can have a new name, or have gone to sleep.
            if self.latest.times != before {
                self.read_stat()?;
            }
        }
        let stacks = stacks.filter(|_| name.is_none_or(|name| name == &*self.latest.name));
        match (stacks, self.process) {
            (None, Process::Own) => Some(()),
            (stacks, _) => self.read(stacks, None, None),
        }
    }

    /// A thread that was woken shows no other change until it gets a core.
    pub fn read_state(&mut self) {
        if self.read_stat().is_some() && self.latest.is_running() {
            self.latest.asleep = None;
        }
    }

    /// Brings `latest` up to date. `None` once the thread has exited.
    pub fn read(
        &mut self,
        stacks: Option<&mut StackReader>,
        job: Option<u32>,
        deadline: Option<Instant>,
    ) -> Option<()> {
        self.locate(stacks.is_some(), job)?;
        stacks.into_iter().for_each(|stacks| self.read_stack(stacks, job, deadline));
        Some(())
    }

    /// The quick first half of `read`: whether it sleeps, and at which address.
    pub fn locate(&mut self, has_stacks: bool, job: Option<u32>) -> Option<()> {
        self.unread = None;
        self.read_times()?;
        // A thread that was woken shows no change until it gets a core. That matters only in a task.
        let in_task = |asleep: &SleepDetail| {
            asleep.stack.role == Role::Polling || (job.is_some() && asleep.is_contention())
        };
        if self.latest.asleep.as_ref().is_some_and(|asleep| !in_task(asleep)) {
            return Some(());
        }
        if has_stacks && self.syscall.is_none() {
            self.syscall = self.open("syscall");
        }
        let Some(file) = self.syscall.as_ref().filter(|_| has_stacks) else {
            return self.read_stat();
        };
        let Some(syscall) = Syscall::read(file) else {
            (self.latest.state, self.latest.asleep) = (ThreadState::Running, None);
            // A new thread names itself, and an exiting one has no system call either.
            return if self.latest.is_worker() || job.is_some() {
                Some(())
            } else {
                self.read_stat()
            };
        };
        self.last_sp = Some(syscall.sp);
        if self.latest.asleep.is_none() {
            (self.latest.state, self.unread) = (ThreadState::Sleeping, Some(syscall));
        }
        Some(())
    }

    /// The second half.
    pub fn read_stack(
        &mut self,
        stacks: &mut StackReader,
        job: Option<u32>,
        deadline: Option<Instant>,
    ) {
        let Some(syscall) = self.unread.take() else { return };
        self.find_stack(stacks, syscall, job, deadline);
        if self.latest.is_worker() && !self.latest.current_thread {
            self.find_runtime_marks(stacks);
        }
    }

    /// A thread never changes its runtime, so one success is enough.
    pub fn find_runtime_marks(&mut self, stacks: &mut StackReader) {
        if self.latest.runtime_marks.is_empty()
            && self.mark_tries < MAX_MARK_TRIES
            && let Some(syscall) = self.open("syscall").and_then(|file| Syscall::read(&file))
        {
            self.mark_tries += 1;
            self.latest.runtime_marks = stacks.runtime_marks(syscall).unwrap_or_default().into();
        }
    }

    /// Adds to `latest` the poll that it is running, if any.
    pub fn find_poll(&mut self, stacks: &mut StackReader) {
        // Without perf events that takes a search of its stack, which a thread that still sleeps
        // now and then is not worth.
        if !stacks.coverage().busy_lines && self.latest.is_running() {
            let sleeps = self.process.status_field(Some(self.latest.id), "voluntary_ctxt_switches");
            if std::mem::replace(&mut self.sleeps, sleeps) != sleeps {
                return self.running.stop();
            }
        }
        self.running.sample(stacks, &mut self.latest, self.last_sp);
    }

    /// Forgets where it slept, if it has run since.
    fn read_times(&mut self) -> Option<()> {
        if self.process != Process::Own && self.schedstat.is_none() {
            self.schedstat = self.open("schedstat");
        }
        let times = self.times()?;
        let is_exact = self.process == Process::Own || times.turns > 0;
        if std::mem::replace(&mut self.latest.times, times) != times || !is_exact {
            self.latest.asleep = None;
        }
        self.latest.poll = None;
        Some(())
    }

    fn find_stack(
        &mut self,
        stacks: &mut StackReader,
        syscall: Syscall,
        job: Option<u32>,
        deadline: Option<Instant>,
    ) {
        let applies = |cached: &&CachedStack| {
            let same_job = |(id, at): (u32, Instant)| job == Some(id) && at.elapsed() < CACHE_TIME;
            cached.syscall == syscall && cached.job.is_none_or(same_job)
        };
        let asleep = match self.cached.iter().find(applies) {
            Some(cached) => cached.asleep.clone(),
            None if deadline.is_some_and(|deadline| Instant::now() >= deadline) => return,
            None => {
                let read = self.unwind(stacks, syscall);
                read.iter().for_each(|asleep| self.remember(syscall, job, asleep));
                let earlier = self.earlier_blocks.iter().find(|(sp, _)| *sp == syscall.sp);
                let Some(asleep) = read.or_else(|| Some(earlier?.1.clone())) else {
                    self.latest.state = ThreadState::Running;
                    return;
                };
                asleep
            }
        };
        if self.latest.is_running() {
            self.latest.state = ThreadState::Sleeping;
        }
        self.latest.role = Some(asleep.stack.role);
        self.latest.current_thread = asleep.stack.current_thread;
        self.latest.asleep = Some(asleep);
    }

    fn remember(&mut self, syscall: Syscall, job: Option<u32>, asleep: &SleepDetail) {
        if job.is_some() || asleep.stack.role == Role::Scheduling {
            let job = job.map(|job| (job, Instant::now()));
            self.cached.insert(0, CachedStack { syscall, job, asleep: asleep.clone() });
            self.cached.truncate(MAX_CACHED);
        }
        self.earlier_blocks.retain(|(sp, _)| *sp != syscall.sp);
        if job.is_some() || asleep.stack.role == Role::Polling {
            self.earlier_blocks.insert(0, (syscall.sp, asleep.clone()));
            self.earlier_blocks.truncate(MAX_CACHED);
        }
    }

    /// `None` if the thread has moved on meanwhile.
    fn unwind(&mut self, stacks: &mut StackReader, syscall: Syscall) -> Option<SleepDetail> {
        // Only `stat` tells a thread that was stopped from one that sleeps.
        if self.process != Process::Own {
            self.read_stat().filter(|()| self.latest.state != ThreadState::Running)?;
        }
        // A process with very many workers keeps only some of their files open.
        let reopened = self.syscall.is_none().then(|| self.open("syscall")).flatten();
        stacks.asleep(syscall, || {
            self.syscall.as_ref().or(reopened.as_ref()).and_then(Syscall::read) == Some(syscall)
                && self.times() == Some(self.latest.times)
        })
    }

    fn read_stat(&mut self) -> Option<()> {
        let stat = self.open("stat")?.stat()?;
        (self.latest.name, self.latest.state) = (stat.name.into(), stat.state?);
        Some(())
    }

    fn times(&self) -> Option<ThreadTimes> {
        let only_cpu = |cpu| ThreadTimes { cpu, ..ThreadTimes::default() };
        if self.process == Process::Own {
            return sys::cpu_time(self.latest.id).map(only_cpu);
        }
        let coarse = || Some(only_cpu(self.open("stat")?.stat()?.cpu));
        self.schedstat.as_ref().and_then(ProcFile::times).or_else(coarse)
    }

    fn open(&self, file: &str) -> Option<ProcFile> {
        self.process.open_for(self.latest.id, file)
    }
}
