//! Taking work from a queue under a lease: what the job workers and the webhook workers share.

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::store::{Store, StoreError};
use crate::model::{Change, Job, Lease, Queue};

/// How long to leave a store alone after it has failed.
const PAUSE: Duration = Duration::from_secs(1);

pub trait Handler: Send + Sync + 'static {
    const QUEUE: Queue;

    /// Does the work and says how it went, or `None` if the lease turns out to be lost.
    fn handle(&self, job: &Job) -> impl Future<Output = Option<Change>> + Send;

    /// Learns the job's state once that outcome is stored.
    fn stored(&self, job: &Job, change: &Change);
}

pub struct Consumer<H> {
    pub store: Arc<dyn Store>,
    pub handler: H,
    pub stop: CancellationToken,
}

impl<H: Handler> Consumer<H> {
    /// Handles up to `at_once` jobs at a time until stopped, and then hands back those it holds.
    pub async fn run(self, at_once: usize) {
        let consumer = Arc::new(self);
        let tasks = TaskTracker::new();
        consumer.stop.run_until_cancelled(consumer.claim_forever(at_once, &tasks)).await;
        tasks.close();
        tasks.wait().await;
    }

    async fn claim_forever(self: &Arc<Self>, at_once: usize, tasks: &TaskTracker) {
        let permits = Arc::new(Semaphore::new(at_once));
        let mut failing = false;
        // Nobody else takes permits, so those that are free now stay free during the claim.
        while permits.acquire().await.map(drop).is_ok() {
            match self.store.claim(H::QUEUE, permits.available_permits()).await {
                Ok(jobs) => {
                    failing = false;
                    for job in jobs {
                        let permit = permits.clone().acquire_owned().await;
                        let consumer = self.clone();
                        tasks.spawn(async move {
                            consumer.handle_under_lease(&job).await;
                            drop(permit);
                        });
                    }
                }
                Err(error) => {
                    if !std::mem::replace(&mut failing, true) {
                        tracing::error!("cannot take work, and will keep trying: {error}");
                    }
                    sleep(PAUSE).await;
                }
            }
        }
    }

    async fn handle_under_lease(&self, job: &Job) {
        let outcome = tokio::select! {
            biased;
            outcome = self.handler.handle(job) => outcome,
            () = self.renew_until_lost(job.lease()) => None,
            () = self.stop.cancelled() => Some(Change::Release { until: None }),
        };
        let Some(change) = outcome else { return };
        // The work is done, so its outcome is worth keeping through an outage of the store.
        let stored = (|| self.store.update(job.lease(), change.clone()))
            .retry(ConstantBuilder::new().with_delay(PAUSE).without_max_times())
            .when(|error| matches!(error, StoreError::Unavailable(_)) && !self.stop.is_cancelled());
        if let Ok(job) = stored.await {
            self.handler.stored(&job, &change);
        }
    }

    async fn renew_until_lost(&self, lease: Lease) {
        loop {
            sleep(self.store.limits().lease / 3).await;
            if let Err(StoreError::LeaseLost | StoreError::NotFound) = self.store.renew(lease).await
            {
                return;
            }
        }
    }
}
