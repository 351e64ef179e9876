//! Renders the reports of durable jobs.

use std::future::{pending, ready};
use std::sync::Arc;

use futures_util::StreamExt;

use super::consumer::Handler;
use super::metrics::Metrics;
use super::store::{Store, StoreError};
use crate::model::{Change, Job, Lease, Queue, next_try};

const MAX_ATTEMPTS: usize = 3;

pub struct Worker {
    pub store: Arc<dyn Store>,
    pub metrics: Arc<Metrics>,
}

impl Handler for Worker {
    const QUEUE: Queue = Queue::Run;

    async fn handle(&self, job: &Job) -> Option<Change> {
        tokio::select! {
            biased;
            outcome = self.render(job) => outcome,
            () = self.cancelled(job.lease()) => None,
        }
    }

    fn stored(&self, job: &Job, change: &Change) {
        self.metrics.meter(job.pattern).finished(job.status);
        if let Change::Fail { retry_at: Some(_), .. } = change {
            self.metrics.retries.inc();
        }
    }
}

impl Worker {
    async fn render(&self, job: &Job) -> Option<Change> {
        // An attempt that a crash cut off does not count.
        let attempt = job.retries() + 1;
        let mut render = job.report.start(attempt, self.metrics.meter(job.pattern));
        loop {
            let progress = match render.step().await {
                Ok(_) if render.is_done() => {
                    return Some(Change::Complete { csv: render.into_csv() });
                }
                Ok(steps_done) => Change::Progress { steps_done },
                Err(error) => {
                    let retry_at = next_try(attempt, MAX_ATTEMPTS);
                    return Some(Change::Fail { error: error.to_string(), retry_at });
                }
            };
            // Progress that could not be stored is made up for by the next that is.
            if self.store.update(job.lease(), progress).await == Err(StoreError::LeaseLost) {
                return None;
            }
        }
    }

    /// Stops the work in the middle of a step. Without a watch, the next renewal would.
    async fn cancelled(&self, lease: Lease) {
        if let Ok(watch) = self.store.watch(lease.id).await
            && watch.any(|job| ready(job.status.is_finished())).await
        {
            return;
        }
        pending().await
    }
}
