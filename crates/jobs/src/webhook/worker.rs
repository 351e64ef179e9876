//! Delivers the webhooks of finished jobs, until each is accepted or its attempts run out.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use url::Position;

use super::{Message, Sender};
use crate::consumer::Handler;
use crate::metrics::Metrics;
use crate::model::{Callback, Change, DeliveryStatus, Job, Queue, Timestamp, next_try};

/// They span 4 to 8 hours.
const MAX_ATTEMPTS: usize = 20;
const CALLS_PER_RECEIVER: usize = 64;
const WAIT_FOR_PERMIT: Duration = Duration::from_secs(1);
const POSTPONE_MS: std::ops::Range<u64> = 2_000..20_000;

pub struct WebhookWorker {
    sender: Arc<Sender>,
    metrics: Arc<Metrics>,
    /// A limit for each receiver that is being called, so that a slow one cannot use up `AT_ONCE`.
    permits: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl WebhookWorker {
    pub const AT_ONCE: usize = 4096;

    pub fn new(sender: Arc<Sender>, metrics: Arc<Metrics>) -> Self {
        Self { sender, metrics, permits: Mutex::default() }
    }

    fn permits_for(&self, callback: &Callback) -> Arc<Semaphore> {
        let receiver = match callback {
            Callback::Sink => "",
            Callback::Url(url) => &url[..Position::AfterPath],
        };
        let mut all = self.permits.lock();
        if let Some(permits) = all.get(receiver).and_then(Weak::upgrade) {
            return permits;
        }
        if all.len() > 2 * Self::AT_ONCE {
            all.retain(|_, permits| permits.strong_count() > 0);
        }
        let permits = Arc::new(Semaphore::new(CALLS_PER_RECEIVER));
        all.insert(receiver.to_owned(), Arc::downgrade(&permits));
        permits
    }
}

impl Handler for WebhookWorker {
    const QUEUE: Queue = Queue::Deliver;

    async fn handle(&self, job: &Job) -> Option<Change> {
        let delivery = job.delivery.as_ref()?;
        let permits = self.permits_for(&delivery.callback);
        let Ok(_permit) = timeout(WAIT_FOR_PERMIT, permits.acquire()).await else {
            let until = Timestamp::now() + Duration::from_millis(fastrand::u64(POSTPONE_MS));
            return Some(Change::Release { until: Some(until) });
        };

        let attempt = self.sender.send(&delivery.callback, &Message::about(job)).await;
        let is_final = attempt.succeeded() || attempt.status == Some(StatusCode::GONE.as_u16());
        let retry_at = next_try(delivery.attempts.len() + 1, MAX_ATTEMPTS).filter(|_| !is_final);
        Some(Change::Delivered { attempt, retry_at })
    }

    fn stored(&self, job: &Job, change: &Change) {
        if let (Some(delivery), Change::Delivered { .. }) = (&job.delivery, change) {
            let outcome = match delivery.status {
                DeliveryStatus::Delivered => "delivered",
                DeliveryStatus::Pending => "retried",
                DeliveryStatus::Abandoned => "abandoned",
            };
            self.metrics.deliveries.with_label_values(&[outcome]).inc();
        }
    }
}
