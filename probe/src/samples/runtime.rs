//! The whole runtime at one moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ids::{RouteId, ThreadId};
use super::stack::Stack;
use crate::diagnosis::{Kind, Wait, WorkerSample};

pub(crate) struct RuntimeSample {
    pub at: Instant,
    /// The time that this sample stands for: usually that since the previous one.
    pub interval: Duration,
    pub workers: Vec<WorkerSample>,
    pub stalls: Vec<Stall>,
    /// Workers are parked, yet none of them waits for I/O or timers.
    pub io_undriven: bool,
    /// The recent share of samples in which no worker was parked.
    pub all_unparked_share: f64,
    pub queue_delay: QueueDelay,
    pub cores_used: f64,
}

/// A worker that sleeps or computes inside one task, and so runs no other.
#[derive(Clone, Debug)]
pub(crate) struct Stall {
    pub kind: Kind,
    pub thread: ThreadId,
    pub route: Option<RouteId>,
    /// As in its [`WorkerSample`].
    pub pool: String,
    /// Time asleep, or CPU time used.
    pub lasted: Duration,
    pub stack: Option<Arc<Stack>>,
    /// What it sleeps on, and the system call.
    pub wait: Option<(Wait, String)>,
    /// It is one of Tokio's workers, and the parked ones wait for neither I/O nor timers.
    pub stops_io: bool,
}

/// How long a new task waits in the runtime's queues.
#[derive(Clone, Copy, Default)]
pub(crate) struct QueueDelay {
    /// Until its first poll: long only if no worker finishes a poll.
    pub first_poll: Duration,
    /// Until its second, after yielding to everything that was ready.
    pub total: Duration,
}
