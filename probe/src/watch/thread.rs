//! Follows one thread from sample to sample.

use std::time::{Duration, Instant};

use crate::platform::{self, ThreadId};
use crate::requests::Route;
use crate::slots::Note;
use crate::stacks::{Asleep, Reader, Role, Sleep, SleepFile};

/// How long a [`Habit`] is trusted.
const HABIT: Duration = Duration::from_secs(2);

/// A thread that may be holding a worker, in one sample.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub note: Note,
    /// For how long it has been found like this, in the same poll as far as the layer knows.
    pub lasted: Duration,
    pub activity: Activity,
}

impl Seen {
    pub fn asleep(&self) -> Option<&Asleep> {
        match &self.activity {
            Activity::Asleep { detail, .. } => detail.as_ref(),
            Activity::Running { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Activity {
    /// On a CPU or waiting for one, having used `cpu` while it lasted.
    Running { cpu: Duration },
    Asleep {
        /// For how long it has not run at all.
        unbroken: Duration,
        /// `None` where stacks cannot be read, and until this one's turn has come.
        detail: Option<Asleep>,
    },
}

/// The stack reader, and how many more stacks this sample may spend time on.
pub(super) struct Budget<'a> {
    pub reader: Option<&'a mut Reader>,
    pub stacks: usize,
}

pub(super) struct Watched {
    thread: ThreadId,
    file: Option<SleepFile>,
    /// The role in its latest stack.
    pub role: Option<Role>,
    /// The places where it has been found parked, which need no second unwinding.
    parks: Vec<Sleep>,
    habit: Option<Habit>,
    last: Option<Look>,
}

/// A registered pool may have hundreds of threads that block anew several times a second. One that
/// stops at the same depth for the same route is taken to be where it was.
struct Habit {
    sleep: Sleep,
    route: Option<Route>,
    read_at: Instant,
    asleep: Asleep,
}

struct Look {
    cpu: Duration,
    turns: u64,
    state: State,
    began: (Instant, Duration),
    last_ran: Instant,
}

enum State {
    Running,
    Parked { poller: Option<i32> },
    Asleep(Option<Asleep>),
}

impl Watched {
    pub fn new(thread: ThreadId, with_stacks: bool) -> Self {
        Self {
            thread,
            file: with_stacks.then(|| SleepFile::open(thread)).flatten(),
            role: None,
            parks: Vec::new(),
            habit: None,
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

    /// Takes the role that a census found, which may contradict a place remembered as a park.
    pub fn confirm(&mut self, role: Role) {
        self.role = Some(role);
        let parked = |last: &mut Look| matches!(last.state, State::Parked { .. });
        if role == Role::Polling && self.last.take_if(parked).is_some() {
            self.parks.clear();
        }
    }

    /// Ends the current stretch, when the thread is known to have been idle.
    pub fn rest(&mut self) {
        self.last.take_if(|last| !matches!(last.state, State::Parked { .. }));
    }

    /// `None` if the thread is parked, or gone.
    pub fn look(&mut self, note: Note, now: Instant, budget: &mut Budget) -> Option<Seen> {
        let cpu = platform::cpu_time(self.thread)?;
        let last = self.last.take();
        let still = last.as_ref().filter(|last| last.cpu == cpu);
        let state = match still.map(|last| &last.state) {
            Some(&State::Parked { poller }) => State::Parked { poller },
            Some(State::Asleep(Some(known))) if note.pool != 0 && !known.is_contention() => {
                State::Asleep(Some(known.clone()))
            }
            Some(State::Asleep(known)) => self.state(known.as_ref(), note, now, budget)?,
            _ => self.state(None, note, now, budget)?,
        };
        let same_stretch = |last: &&Look| {
            last.turns == note.turns
                && std::mem::discriminant(&last.state) == std::mem::discriminant(&state)
        };
        let began = last.as_ref().filter(same_stretch).map_or((now, cpu), |last| last.began);
        let last_ran = still.filter(same_stretch).map_or(now, |last| last.last_ran);
        let activity = match &state {
            State::Parked { .. } => None,
            State::Running => Some(Activity::Running { cpu: cpu.saturating_sub(began.1) }),
            State::Asleep(detail) => {
                Some(Activity::Asleep { unbroken: now - last_ran, detail: detail.clone() })
            }
        };
        self.last = Some(Look { cpu, turns: note.turns, state, began, last_ran });
        Some(Seen { note, lasted: now - began.0, activity: activity? })
    }

    fn state(
        &mut self,
        known: Option<&Asleep>,
        note: Note,
        now: Instant,
        budget: &mut Budget,
    ) -> Option<State> {
        let (Some(file), Some(reader)) = (&self.file, &mut budget.reader) else {
            let runnable = platform::thread_status(self.thread)?.runnable;
            return Some(if runnable { State::Running } else { State::Asleep(None) });
        };
        let Some(sleep) = file.read() else {
            return Some(State::Running);
        };
        let parked = State::Parked { poller: sleep.poller() };
        if self.parks.contains(&sleep) {
            return Some(parked);
        }
        let habit = self.habit.as_ref().filter(|habit| {
            (habit.sleep, habit.route) == (sleep, note.route) && now - habit.read_at < HABIT
        });
        let known = known.or(habit.map(|habit| &habit.asleep));
        if known.is_some() || budget.stacks == 0 {
            return Some(State::Asleep(known.cloned()));
        }
        budget.stacks -= 1;
        let Some(asleep) = reader.asleep(file, sleep) else {
            return Some(State::Running);
        };
        self.role = Some(asleep.stack.role);
        self.habit = (note.pool != 0).then(|| Habit {
            sleep,
            route: note.route,
            read_at: now,
            asleep: asleep.clone(),
        });
        if asleep.stack.role != Role::Scheduling {
            return Some(State::Asleep(Some(asleep)));
        }
        self.parks.insert(0, sleep);
        self.parks.truncate(4);
        Some(parked)
    }
}
