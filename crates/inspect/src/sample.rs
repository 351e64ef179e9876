//! The plain data that passes from sampling to judging. It reads no clock and no file.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::stack::{Role, SleepDetail, Stack};

/// The kernel's id for a thread. Never 0.
pub type ThreadId = u32;

/// A process at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// The time since the first sample.
    pub at: Duration,
    /// The CPU time that the process has used.
    pub cpu: Duration,
    /// The threads that are, or may be, workers, and those that run.
    pub threads: Vec<ThreadSample>,
    /// Connections that wait to be accepted, if they were counted for this sample.
    pub accept_queue: Option<u32>,
    /// Likewise, if it was read for this sample.
    pub quota: Option<Quota>,
    /// A thread in `block_in_place` may have been taken for a worker in a task.
    pub hides_block_in_place: bool,
    /// No stack can be read, so the threads' roles come from other evidence.
    pub without_stacks: bool,
    /// A signal, a debugger or a freezer has stopped the whole process.
    pub stopped: bool,
    /// A thread that may only be waiting for the workers, or 0.
    pub main_thread: ThreadId,
    /// All threads that are on a CPU or wait for one, if that may be more than `threads` shows.
    pub runnable: Option<usize>,
    /// The workers of the pool named [`TOKIO`] get the numbers below this.
    pub reserved_numbers: usize,
}

/// The pool that the workers of a probe's own runtime belong to.
pub const TOKIO: &str = "tokio";

/// One thread at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreadSample {
    pub id: ThreadId,
    /// Without digits, so that the threads of one pool share it.
    pub name: Arc<str>,
    pub state: ThreadState,
    pub times: ThreadTimes,
    /// The role in its latest stack, which for a running thread may be an old one.
    pub role: Option<Role>,
    /// That stack was in a current-thread runtime.
    pub current_thread: bool,
    /// Addresses that it shares with the other threads of its runtime. Empty if none is known.
    #[serde(default)]
    pub runtime_marks: Arc<[u64]>,
    /// Where it sleeps, if that has been read since it last ran.
    pub asleep: Option<SleepDetail>,
    /// The poll that it is running, if that was looked for.
    pub poll: Option<Poll>,
    /// Only a probe in the process fills this in.
    #[serde(skip)]
    pub work: Work,
}

/// What a thread works on, as far as the probe knows.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The pool that it is known to belong to. Without one, its name and its stack decide.
    pub pool: Option<Arc<str>>,
    pub route: Option<&'static str>,
    /// The number of the poll that it is in, if its polls are counted.
    pub poll: Option<u64>,
}

impl ThreadSample {
    pub fn is_running(&self) -> bool {
        self.state == ThreadState::Running
    }

    /// Whether it is in the runtime of the thread that has `marks`, if both have any.
    pub fn shares_runtime(&self, marks: &[u64]) -> Option<bool> {
        let is_known = !marks.is_empty() && !self.runtime_marks.is_empty();
        is_known.then(|| marks.iter().any(|mark| self.runtime_marks.contains(mark)))
    }

    /// Whether it is a worker that sleeps inside a task.
    pub fn is_blocked(&self) -> bool {
        self.role == Some(Role::Polling)
            && matches!(self.state, ThreadState::Sleeping | ThreadState::Uninterruptible)
    }

    /// Where it sleeps, if that is in `spawn_blocking` or `block_in_place`.
    pub fn offloaded(&self) -> Option<&SleepDetail> {
        self.asleep.as_ref().filter(|asleep| asleep.stack.role == Role::Offloaded)
    }

    pub fn is_worker(&self) -> bool {
        matches!(self.role, Some(Role::Scheduling | Role::Polling))
    }
}

/// The scheduler's totals for a thread. While they do not change, it has not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadTimes {
    pub cpu: Duration,
    /// Time ready to run, but without a core.
    pub core_wait: Option<Duration>,
    /// How often it was given a core.
    pub turns: u64,
}

/// What a running worker is in the middle of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Poll {
    /// Changes when the worker is seen to have moved on.
    pub id: u64,
    /// Whether the end of a poll is certain to change `id`, even if the same task runs next.
    pub exact: bool,
    /// `None` until a stack has shown that the thread is in this poll.
    pub stack: Option<Arc<Stack>>,
}

/// What the kernel says that a thread is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ThreadState {
    /// On a CPU, or waiting for one.
    #[default]
    Running,
    /// Waiting for an event.
    Sleeping,
    /// Waiting in a way that no signal ends, usually for a disk.
    Uninterruptible,
    /// Stopped by a signal or a debugger.
    Stopped,
}

impl fmt::Display for ThreadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Sleeping => "sleeping",
            Self::Uninterruptible => "in uninterruptible sleep",
            Self::Stopped => "stopped",
        })
    }
}

/// A cgroup's CPU quota, and its totals so far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub cores: f64,
    pub periods: u64,
    pub throttled_periods: u64,
    pub throttled_time: Duration,
}
