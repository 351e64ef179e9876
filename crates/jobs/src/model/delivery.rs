//! The webhook that a job must send, as it is stored with the job.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Callback {
    /// The sink of whichever process delivers it: its port may differ after a restart.
    Sink,
    Url(Url),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub callback: Callback,
    pub status: DeliveryStatus,
    pub attempts: Vec<DeliveryAttempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    /// The receiver answered 410, or the attempts ran out.
    Abandoned,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeliveryAttempt {
    pub at: Timestamp,
    /// The receiver's HTTP status, if it answered.
    pub status: Option<u16>,
    /// Why it did not.
    pub error: Option<String>,
    /// The time that its `Retry-After` named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
}

impl DeliveryAttempt {
    pub fn succeeded(&self) -> bool {
        matches!(self.status, Some(200..300))
    }
}

impl Delivery {
    pub fn new(callback: Callback) -> Self {
        Self { callback, status: DeliveryStatus::Pending, attempts: Vec::new() }
    }

    pub fn is_pending(&self) -> bool {
        self.status == DeliveryStatus::Pending
    }

    pub fn record(&mut self, attempt: DeliveryAttempt, will_retry: bool) {
        self.status = match (attempt.succeeded(), will_retry) {
            (true, _) => DeliveryStatus::Delivered,
            (false, true) => DeliveryStatus::Pending,
            (false, false) => DeliveryStatus::Abandoned,
        };
        self.attempts.push(attempt);
    }
}
