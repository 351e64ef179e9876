//! One signed POST.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect;
use standardwebhooks::{
    HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook,
};
use starvelab_common::headers::retry_after;

use super::{CallbackPolicy, Message};
use crate::model::{Callback, DeliveryAttempt, Timestamp};

const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Sender {
    pub policy: CallbackPolicy,
    key: Arc<Webhook>,
    client: reqwest::Client,
}

impl Sender {
    pub fn new(key: Arc<Webhook>, policy: CallbackPolicy) -> anyhow::Result<Self> {
        starvelab_common::tls::install_provider();
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("starvelab/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT)
            // Either would send the call to a place that the policy never saw.
            .redirect(redirect::Policy::none())
            .no_proxy();
        if !policy.allows_https() {
            // The system's certificates take time to load, and a small container has none.
            client = client.tls_certs_only([]);
        }
        let client = client.build().context("cannot set up the client for webhooks")?;
        Ok(Self { policy, key, client })
    }

    pub async fn send(&self, callback: &Callback, message: &Message) -> DeliveryAttempt {
        let at = Timestamp::now();
        let mut attempt = DeliveryAttempt { at, status: None, error: None, not_before: None };
        match self.post(callback, message, at.0 / 1000).await {
            Ok(reply) => {
                let asked = reply.headers().get(RETRY_AFTER).map(|value| value.as_bytes());
                let pause = asked.and_then(retry_after).map(|pause| pause.min(LONGEST_RETRY_AFTER));
                attempt.status = Some(reply.status().as_u16());
                attempt.not_before = pause.map(|pause| Timestamp::now() + pause);
            }
            // Only the root cause: the others quote the URL, which may hold a token.
            Err(error) => attempt.error = Some(error.root_cause().to_string()),
        }
        attempt
    }

    async fn post(
        &self,
        callback: &Callback,
        message: &Message,
        seconds: i64,
    ) -> anyhow::Result<reqwest::Response> {
        let url = self.policy.resolve(callback)?;
        let (id, body) = (message.id(), serde_json::to_vec(message)?);
        let request = (self.client.post(url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_SIGNATURE, self.key.sign(&id, seconds, &body)?)
            .header(HEADER_WEBHOOK_TIMESTAMP, seconds)
            .header(HEADER_WEBHOOK_ID, id);
        Ok(request.body(body).send().await?)
    }
}
