//! A receiver that checks signatures, so that trying webhooks takes no server of one's own.

use std::collections::VecDeque;
use std::sync::Arc;

use http::HeaderMap;
use parking_lot::Mutex;
use serde::Serialize;
use standardwebhooks::{HEADER_WEBHOOK_ID, Webhook, WebhookError};
use utoipa::ToSchema;

use super::Message;
use crate::model::{JobId, Timestamp};

const KEPT: usize = 10_000;
const SHOWN: usize = 100;

pub struct Sink {
    key: Arc<Webhook>,
    inbox: Mutex<Inbox>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Inbox {
    /// Deliveries with a good signature, repeats included.
    received: u64,
    rejected: u64,
    /// The latest, newest first.
    #[schema(value_type = Vec<Received>)]
    deliveries: VecDeque<Received>,
}

#[derive(Clone, Serialize, ToSchema)]
struct Received {
    webhook_id: String,
    #[schema(format = DateTime)]
    received_at: String,
    payload: Message,
}

impl Sink {
    pub fn new(key: Arc<Webhook>) -> Self {
        Self { key, inbox: Mutex::default() }
    }

    pub fn receive(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), WebhookError> {
        let opened = self.open(headers, body);
        let mut inbox = self.inbox.lock();
        let received = opened.inspect_err(|_| inbox.rejected += 1)?;
        inbox.received += 1;
        inbox.deliveries.push_front(received);
        inbox.deliveries.truncate(KEPT);
        Ok(())
    }

    pub fn inbox(&self, job: Option<JobId>) -> Inbox {
        let inbox = self.inbox.lock();
        let wanted = |delivery: &&Received| job.is_none_or(|id| id == delivery.payload.data.id);
        let deliveries = inbox.deliveries.iter().filter(wanted).take(SHOWN).cloned().collect();
        Inbox { deliveries, ..*inbox }
    }

    fn open(&self, headers: &HeaderMap, body: &[u8]) -> Result<Received, WebhookError> {
        self.key.verify(body, headers)?;
        Ok(Received {
            webhook_id: String::from_utf8_lossy(headers[HEADER_WEBHOOK_ID].as_bytes()).into(),
            received_at: Timestamp::now().to_string(),
            payload: serde_json::from_slice(body).map_err(|_| WebhookError::InvalidPayload)?,
        })
    }
}
