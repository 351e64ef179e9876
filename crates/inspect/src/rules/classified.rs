//! A sample, once it is known which threads are workers and which of them are stalled.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::diagnosis::{Kind, Wait, WorkerSample};
use crate::sample::ThreadId;
use crate::stack::Stack;

pub struct ClassifiedSample {
    pub at: Instant,
    /// The time that this sample stands for: usually that since the previous one.
    pub interval: Duration,
    pub workers: Vec<WorkerSample>,
    pub stalls: Vec<Stall>,
    /// What this sample adds to the time that workers have been blocked.
    pub blocked_time: Duration,
    pub cores_used: f64,
    /// Whether a stall inside a request would have its route.
    pub knows_routes: bool,
}

impl ClassifiedSample {
    /// With no worker in it.
    pub fn empty(at: Instant, interval: Duration) -> Self {
        let (workers, stalls, blocked_time) = Default::default();
        Self { at, interval, workers, stalls, blocked_time, cores_used: 0.0, knows_routes: false }
    }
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
    /// The time since it was first seen, which includes any wait for a core.
    pub seen_for: Duration,
    /// Time that it lost before this sample's interval, when it was not yet known to be a stall.
    pub lost_earlier: Duration,
    /// Without frames, it only proves that the thread is a worker inside a task.
    pub stack: Option<Arc<Stack>>,
    /// What it sleeps on, and the system call.
    pub wait: Option<(Wait, String)>,
    /// It is one of Tokio's workers, and the parked ones wait for neither I/O nor timers.
    pub stops_io: bool,
    /// It computes in one task, but whether that yields and goes on at once cannot be seen. Such
    /// a stall is never a finding.
    pub may_yield: bool,
}
