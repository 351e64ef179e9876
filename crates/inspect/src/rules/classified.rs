//! A sample, once it is known which threads are workers and which of them are stalled.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::diagnosis::{Kind, Wait, WorkerSample};
use crate::sample::ThreadId;
use crate::stack::Stack;

pub struct ClassifiedSample<'a> {
    pub at: Instant,
    /// The time that this sample stands for: usually that since the previous one.
    pub interval: Duration,
    pub workers: &'a [WorkerSample],
    pub stalls: &'a [Stall],
    pub cores_used: f64,
    /// Whether a stall inside a request would have its route.
    pub knows_routes: bool,
}

/// A worker that sleeps or computes inside one task, and so runs no other.
#[derive(Clone, Debug, Default)]
pub struct Stall {
    pub kind: Kind,
    pub thread: ThreadId,
    pub route: Option<&'static str>,
    /// As in its [`WorkerSample`].
    pub pool: String,
    /// Time asleep, or CPU time used.
    pub lasted: Duration,
    pub stack: Option<Arc<Stack>>,
    /// What it sleeps on, and the system call.
    pub wait: Option<(Wait, String)>,
    /// It is one of Tokio's workers, and the parked ones wait for neither I/O nor timers.
    pub stops_io: bool,
    /// It computes in one task, but whether that yields and goes on at once cannot be seen.
    pub may_yield: bool,
}
