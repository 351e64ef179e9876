//! The whole runtime at one moment.

use std::time::{Duration, Instant};

use starvelab_inspect::WorkerSample;
use starvelab_inspect::steps::{ClassifiedSample, Stall};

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

impl RuntimeSample {
    pub fn classified(&self, knows_routes: bool) -> ClassifiedSample<'_> {
        let Self { at, interval, cores_used, .. } = *self;
        let (workers, stalls) = (&self.workers, &self.stalls);
        ClassifiedSample { at, interval, workers, stalls, cores_used, knows_routes }
    }
}

/// How long a new task waits in the runtime's queues.
#[derive(Clone, Copy, Default)]
pub(crate) struct QueueDelay {
    /// Until its first poll: long only if no worker finishes a poll.
    pub first_poll: Duration,
    /// Until its second, after yielding to everything that was ready.
    pub total: Duration,
}
