//! Follows one thread from sample to sample.

use std::time::{Duration, Instant};

use starvelab_inspect::steps::{ProcFile, Process, StackReader, Syscall};

use super::stacks;
use crate::platform;
use crate::samples::{Activity, CurrentWork, Role, RouteId, SleepDetail, ThreadId, ThreadSample};

/// How long a [`CachedStack`] is trusted.
const CACHE_TIME: Duration = Duration::from_secs(2);

/// The stack reader, and how many more stacks this sample may spend time on.
pub(super) struct StackBudget<'a> {
    pub reader: Option<&'a mut StackReader>,
    pub stacks: usize,
}

pub(super) struct TrackedThread {
    thread: ThreadId,
    file: Option<ProcFile>,
    /// The role in its latest stack.
    pub role: Option<Role>,
    /// The places where it has been found parked, which need no second unwinding.
    parked_at: Vec<(Syscall, Option<i32>)>,
    cached: Option<CachedStack>,
    last: Option<PreviousSample>,
}

/// A registered pool may have hundreds of threads that block anew several times a second. One that
/// sleeps at the same address and stack depth, for the same route, is not unwound again.
struct CachedStack {
    syscall: Syscall,
    route: Option<RouteId>,
    read_at: Instant,
    asleep: SleepDetail,
}

struct PreviousSample {
    cpu: Duration,
    polls: u64,
    state: State,
    began: (Instant, Duration),
    last_ran: Instant,
}

enum State {
    Running,
    Parked { poller: Option<i32> },
    Asleep(Option<SleepDetail>),
}

impl TrackedThread {
    pub fn new(thread: ThreadId, with_stacks: bool) -> Self {
        Self {
            thread,
            file: with_stacks.then(|| Process::Own.open_for(thread, "syscall")).flatten(),
            role: None,
            parked_at: Vec::new(),
            cached: None,
            last: None,
        }
    }

    pub fn has_stacks(&self) -> bool {
        self.file.is_some()
    }

    pub fn is_alive(&self) -> bool {
        platform::cpu_time(self.thread).is_some()
    }

    /// The epoll descriptor that it is parked on.
    pub fn poller(&self) -> Option<i32> {
        match self.last.as_ref()?.state {
            State::Parked { poller } => poller,
            _ => None,
        }
    }

    /// Takes the role that a scan found, which may contradict a place remembered as a park.
    pub fn confirm(&mut self, role: Role) {
        self.role = Some(role);
        let parked = |last: &mut PreviousSample| matches!(last.state, State::Parked { .. });
        if role == Role::Polling && self.last.take_if(parked).is_some() {
            self.parked_at.clear();
        }
    }

    /// Ends the current period of activity, when the thread is known to have been idle.
    pub fn mark_idle(&mut self) {
        self.last.take_if(|last| !matches!(last.state, State::Parked { .. }));
    }

    /// `None` if the thread is parked, or gone.
    pub fn sample(
        &mut self,
        work: CurrentWork,
        now: Instant,
        budget: &mut StackBudget,
    ) -> Option<ThreadSample> {
        let cpu = platform::cpu_time(self.thread)?;
        let last = self.last.take();
        let still = last.as_ref().filter(|last| last.cpu == cpu);
        let state = match still.map(|last| &last.state) {
            Some(&State::Parked { poller }) => State::Parked { poller },
            Some(State::Asleep(Some(known))) if work.pool != 0 && !known.is_contention() => {
                State::Asleep(Some(known.clone()))
            }
            Some(State::Asleep(known)) => self.state(known.as_ref(), work, now, budget)?,
            _ => self.state(None, work, now, budget)?,
        };
        let same_period = |last: &&PreviousSample| {
            last.polls == work.polls
                && std::mem::discriminant(&last.state) == std::mem::discriminant(&state)
        };
        let began = last.as_ref().filter(same_period).map_or((now, cpu), |last| last.began);
        let last_ran = still.filter(same_period).map_or(now, |last| last.last_ran);
        let activity = match &state {
            State::Parked { .. } => None,
            State::Running => Some(Activity::Running { cpu: cpu.saturating_sub(began.1) }),
            State::Asleep(detail) => {
                Some(Activity::Asleep { since_last_run: now - last_ran, detail: detail.clone() })
            }
        };
        self.last = Some(PreviousSample { cpu, polls: work.polls, state, began, last_ran });
        Some(ThreadSample { work, lasted: now - began.0, activity: activity? })
    }

    fn state(
        &mut self,
        known: Option<&SleepDetail>,
        work: CurrentWork,
        now: Instant,
        budget: &mut StackBudget,
    ) -> Option<State> {
        let (Some(file), Some(reader)) = (&self.file, &mut budget.reader) else {
            let runnable = platform::thread_status(self.thread)?.runnable;
            return Some(if runnable { State::Running } else { State::Asleep(None) });
        };
        let Some(syscall) = Syscall::read(file) else {
            return Some(State::Running);
        };
        if let Some(&(_, poller)) = self.parked_at.iter().find(|(place, _)| *place == syscall) {
            return Some(State::Parked { poller });
        }
        let cached = self.cached.as_ref().filter(|cached| {
            (cached.syscall, cached.route) == (syscall, work.route)
                && now - cached.read_at < CACHE_TIME
        });
        let known = known.or(cached.map(|cached| &cached.asleep));
        if known.is_some() || budget.stacks == 0 {
            return Some(State::Asleep(known.cloned()));
        }
        budget.stacks -= 1;
        let Some(asleep) = stacks::asleep(reader, self.thread, file)
            .filter(|_| Syscall::read(file) == Some(syscall))
        else {
            return Some(State::Running);
        };
        self.role = Some(asleep.stack.role);
        self.cached = (work.pool != 0).then(|| CachedStack {
            syscall,
            route: work.route,
            read_at: now,
            asleep: asleep.clone(),
        });
        if asleep.stack.role != Role::Scheduling {
            return Some(State::Asleep(Some(asleep)));
        }
        self.parked_at.insert(0, (syscall, asleep.poller));
        self.parked_at.truncate(4);
        Some(State::Parked { poller: asleep.poller })
    }
}
