//! One signed POST.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use reqwest::redirect;
use standardwebhooks::{
    HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook,
};

use super::{CallbackPolicy, Message};
use crate::model::{Callback, DeliveryAttempt, Timestamp};

const TIMEOUT: Duration = Duration::from_secs(15);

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
        match self.post(callback, message, at.0 / 1000).await {
            Ok(status) => DeliveryAttempt { at, status: Some(status.as_u16()), error: None },
            // Only the root cause: the others quote the URL, which may hold a token.
            Err(error) => {
                DeliveryAttempt { at, status: None, error: Some(error.root_cause().to_string()) }
            }
        }
    }

    async fn post(
        &self,
        callback: &Callback,
        message: &Message,
        seconds: i64,
    ) -> anyhow::Result<StatusCode> {
        let url = self.policy.resolve(callback)?;
        let (id, body) = (message.id(), serde_json::to_vec(message)?);
        let request = (self.client.post(url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_SIGNATURE, self.key.sign(&id, seconds, &body)?)
            .header(HEADER_WEBHOOK_TIMESTAMP, seconds)
            .header(HEADER_WEBHOOK_ID, id);
        Ok(request.body(body).send().await?.status())
    }
}
