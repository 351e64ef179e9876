//! What Tokio's stable metrics say about its workers.

use std::time::{Duration, Instant};

use tokio::runtime::RuntimeMetrics;

use crate::samples::RuntimeSample;

pub(super) struct Counters {
    metrics: RuntimeMetrics,
    workers: Vec<Worker>,
    all_unparked_share: f64,
    /// When a worker last published anything.
    pub changed: Instant,
}

#[derive(Clone, Copy)]
struct Worker {
    /// How often it has parked or unparked, and its busy time.
    published: Option<(u64, Duration)>,
    changed: Instant,
}

impl Counters {
    pub fn new(metrics: RuntimeMetrics, now: Instant) -> Self {
        let workers = vec![Worker { published: None, changed: now }; metrics.num_workers()];
        Self { metrics, workers, all_unparked_share: 0.0, changed: now }
    }

    /// All but the queue's delay.
    pub fn read(&mut self, now: Instant) -> RuntimeSample {
        let mut stale_for = Vec::new();
        for (index, worker) in self.workers.iter_mut().enumerate() {
            let parks_and_unparks = self.metrics.worker_park_unpark_count(index);
            let published = (parks_and_unparks, self.metrics.worker_total_busy_duration(index));
            if worker.published.replace(published) != Some(published) {
                (worker.changed, self.changed) = (now, now);
            }
            if parks_and_unparks.is_multiple_of(2) {
                stale_for.push(now - worker.changed);
            }
        }
        stale_for.sort();
        let all_unparked = stale_for.len() == self.workers.len();
        self.all_unparked_share +=
            (f64::from(u8::from(all_unparked)) - self.all_unparked_share) / 8.0;
        RuntimeSample {
            workers: self.workers.len(),
            stale_for,
            all_unparked_share: self.all_unparked_share,
            live_tasks: self.metrics.num_alive_tasks(),
            ..RuntimeSample::default()
        }
    }
}
