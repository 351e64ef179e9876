//! A thread's stack, once it has been read and classified.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diagnosis::{Frame, Wait};

/// What a thread is to Tokio.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A worker between tasks.
    Scheduling,
    /// A worker inside a task.
    Polling,
    /// No worker, but inside the future given to `block_on`, such as `#[tokio::main]`'s.
    MainTask,
    /// In `spawn_blocking` or `block_in_place`, where blocking is right.
    Offloaded,
    /// An idle thread of the blocking pool, or none of the runtime's.
    Other,
    /// Its stack could not be followed far enough to tell.
    Unknown,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Stack {
    pub role: Role,
    /// The thread drives a current-thread runtime.
    pub current_thread: bool,
    /// Innermost first, without the runtime's frames around the task.
    pub frames: Vec<Frame>,
}

/// A sleeping thread's stack, and what it sleeps on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SleepDetail {
    pub stack: Arc<Stack>,
    pub wait: Wait,
    /// The system call and its object, such as `read on pipe:[12]`.
    pub call: String,
    /// The call is not meant to block, but the kernel had to grow a table or take a lock.
    pub in_kernel_housekeeping: bool,
    /// The epoll descriptor that it waits on.
    pub poller: Option<i32>,
}

impl SleepDetail {
    /// Whether correct code also waits like this, briefly: for a lock, or inside the kernel.
    pub fn is_contention(&self) -> bool {
        self.in_kernel_housekeeping || matches!(self.wait, Wait::Lock | Wait::Other)
    }
}

impl Stack {
    /// Whether its thread belongs to the blocking pool, and has no job.
    pub fn is_idle_in_blocking_pool(&self) -> bool {
        self.role == Role::Other
            && self.frames.iter().any(|frame| frame.is_in("runtime/blocking/pool"))
    }

    /// The innermost line of the service's own code.
    pub fn innermost_own_frame(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.own)
    }

    /// Where that frame is.
    pub fn line(&self) -> Option<(&str, Option<u32>)> {
        self.innermost_own_frame().map(Frame::place)
    }
}
