//! What Tokio's counters and the canaries say about the runtime that the probe was started in.

use std::time::Duration;

#[derive(Default)]
pub(crate) struct RuntimeSample {
    pub workers: usize,
    /// For each worker that is not parked, how long it has published no new metrics; shortest
    /// first. That alone proves nothing: a worker that yields may publish only once in 61 polls.
    pub stale_for: Vec<Duration>,
    /// The recent share of samples in which no worker was parked.
    pub all_unparked_share: f64,
    pub queue_delay: QueueDelay,
    pub live_tasks: usize,
}

impl RuntimeSample {
    /// How many workers have been stale for longer than `time`.
    pub fn count_stale(&self, time: Duration) -> usize {
        self.stale_for.iter().filter(|&&stale_for| stale_for > time).count()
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
