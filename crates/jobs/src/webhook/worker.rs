//! Delivers the webhooks of finished jobs, until each is accepted or its attempts run out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use url::Position;

use super::throttle::Throttle;
use super::{Message, Sender};
use crate::consumer::Handler;
use crate::metrics::Metrics;
use crate::model::{Callback, Change, DeliveryStatus, Job, Queue, Timestamp, next_try};

/// They span 4 to 8 hours.
const MAX_ATTEMPTS: usize = 20;
const POSTPONE_MS: std::ops::Range<u64> = 2_000..20_000;

pub struct WebhookWorker {
    sender: Arc<Sender>,
    metrics: Arc<Metrics>,
    /// One for each receiver, so that a slow one cannot use up `AT_ONCE`.
    throttles: Mutex<HashMap<String, Arc<Throttle>>>,
}

impl WebhookWorker {
    pub const AT_ONCE: usize = 4096;

    pub fn new(sender: Arc<Sender>, metrics: Arc<Metrics>) -> Self {
        Self { sender, metrics, throttles: Mutex::default() }
    }

    fn throttle_for(&self, callback: &Callback) -> Arc<Throttle> {
        let receiver = match callback {
            Callback::Sink => "",
            Callback::Url(url) => &url[..Position::AfterPath],
        };
        let mut all = self.throttles.lock();
        if all.len() > 2 * Self::AT_ONCE {
            all.retain(|_, throttle| Arc::strong_count(throttle) > 1 || throttle.is_paused());
        }
        all.entry(receiver.to_owned()).or_default().clone()
    }
}

impl Handler for WebhookWorker {
    const QUEUE: Queue = Queue::Deliver;

    async fn handle(&self, job: &Job) -> Option<Change> {
        let delivery = job.delivery.as_ref()?;
        let throttle = self.throttle_for(&delivery.callback);
        let Some(_turn) = throttle.turn().await else {
            let spread = Duration::from_millis(fastrand::u64(POSTPONE_MS));
            let until = throttle.paused_until().max(Timestamp::now()) + spread;
            return Some(Change::Release { until: Some(until) });
        };

        let attempt = self.sender.send(&delivery.callback, &Message::about(job)).await;
        throttle.learn_from(&attempt);
        let is_final = attempt.succeeded() || attempt.status == Some(StatusCode::GONE.as_u16());
        let retry_at = next_try(delivery.attempts.len() + 1, MAX_ATTEMPTS).filter(|_| !is_final);
        let retry_at = retry_at
            .map(|at| at.max(throttle.paused_until()).max(attempt.not_before.unwrap_or(at)));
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
