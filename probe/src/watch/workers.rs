//! What Tokio's stable metrics say about its workers.

use std::time::{Duration, Instant};

use tokio::runtime::RuntimeMetrics;

pub(super) struct Workers {
    metrics: RuntimeMetrics,
    pub all: Vec<Worker>,
}

#[derive(Clone, Copy)]
pub(super) struct Worker {
    parks_and_unparks: u64,
    busy: Duration,
    changed: Instant,
    /// How long it has been unparked without publishing new metrics. That alone proves nothing: a
    /// worker that yields properly may publish only once in 61 polls.
    pub stale_for: Duration,
}

impl Worker {
    pub fn is_parked(&self) -> bool {
        self.parks_and_unparks % 2 == 1
    }
}

impl Workers {
    pub fn new(metrics: RuntimeMetrics, now: Instant) -> Self {
        let unread = Worker {
            parks_and_unparks: u64::MAX,
            busy: Duration::ZERO,
            changed: now,
            stale_for: Duration::ZERO,
        };
        let all = vec![unread; metrics.num_workers()];
        Self { metrics, all }
    }

    pub fn read(&mut self, now: Instant) {
        for (index, worker) in self.all.iter_mut().enumerate() {
            let count = self.metrics.worker_park_unpark_count(index);
            let busy = self.metrics.worker_total_busy_duration(index);
            if count % 2 == 1 || (count, busy) != (worker.parks_and_unparks, worker.busy) {
                (worker.parks_and_unparks, worker.busy, worker.changed) = (count, busy, now);
            }
            worker.stale_for = now - worker.changed;
        }
    }

    pub fn unparked(&self) -> usize {
        self.all.iter().filter(|worker| !worker.is_parked()).count()
    }

    pub fn count_stale(&self, time: Duration) -> usize {
        self.all.iter().filter(|worker| worker.stale_for > time).count()
    }
}
