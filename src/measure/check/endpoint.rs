//! One URL under test, and single requests to it.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use http::HeaderValue;
use http::header::CONNECTION;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::CurlFlags;
use super::reading::MAX_BYSTANDER_RATE;
use starvelab_load::{Client, Failure, RequestTemplate, Target};

const FIRST_TIMEOUT: Duration = Duration::from_secs(20);
const REST_TIMEOUT: Duration = Duration::from_secs(5);
const REST_BUDGET: Duration = Duration::from_millis(900);
pub const MAX_REST_REQUESTS: usize = 16;
const PROMPT_IN_A_ROW: usize = 3;

#[derive(Clone)]
pub struct Endpoint {
    /// The URL without its credentials and query, which may be secrets.
    pub shown: String,
    pub request: RequestTemplate,
    pub target: Target,
}

impl Endpoint {
    pub async fn connect(
        url: &Url,
        mut request: RequestTemplate,
        flags: &CurlFlags,
        allow_remote: bool,
    ) -> anyhow::Result<Self> {
        let target = Target::resolve_with(url, allow_remote, || flags.tls()).await?;
        request.address_to(&target.authority);
        let shown = format!("{}{}", url.origin().ascii_serialization(), request.uri.path());
        Ok(Self { shown, request, target })
    }

    /// As a newcomer sees it. A kept connection can skip the accept queue, or own a thread.
    pub fn on_new_connections(&self) -> Self {
        let mut endpoint = self.clone();
        endpoint.request.headers.insert(CONNECTION, HeaderValue::from_static("close"));
        endpoint
    }

    /// The median of a few requests, one at a time, in seconds. Each must succeed.
    pub async fn latency_at_rest(&self) -> anyhow::Result<f64> {
        let client = Client::new(self.target.clone());
        let ask = async |number, limit| {
            let answer = self.time(&client, number, limit).await;
            answer.with_context(|| {
                format!("{} {} fails with no load", self.request.method, self.shown)
            })
        };
        // The first may wait for code to compile, a cache to fill or an earlier check's queue.
        ask(0, FIRST_TIMEOUT).await?;
        let (start, mut latencies) = (Instant::now(), Vec::new());
        while latencies.len() < 2
            || (start.elapsed() < REST_BUDGET && latencies.len() + 1 < MAX_REST_REQUESTS)
        {
            latencies.push(ask(latencies.len() as u64 + 1, REST_TIMEOUT).await?);
        }
        latencies.sort();
        Ok(latencies[(latencies.len() - 1) / 2].as_secs_f64())
    }

    /// Ends once a few requests in a row have been answered within `prompt` seconds.
    pub async fn until_prompt(&self, prompt: f64) {
        let client = Client::new(self.target.clone());
        let mut in_a_row = 0;
        while in_a_row < PROMPT_IN_A_ROW {
            let answer = self.time(&client, 0, REST_TIMEOUT).await;
            in_a_row = if answer.is_ok_and(|took| took.as_secs_f64() <= prompt) {
                in_a_row + 1
            } else {
                0
            };
            sleep(Duration::from_secs_f64(1.0 / MAX_BYSTANDER_RATE)).await;
        }
    }

    /// How long one successful request takes.
    async fn time(
        &self,
        client: &Client,
        number: u64,
        limit: Duration,
    ) -> anyhow::Result<Duration> {
        let start = Instant::now();
        let request = self.request.build(number);
        let status = match timeout(limit, client.send(&request, |_| ())).await {
            Ok(Ok(head)) => head.status,
            Ok(Err(Failure::ConnectionLost(_))) => {
                bail!("the connection broke (is the scheme right?)")
            }
            Ok(Err(failure)) => return Err(anyhow!(failure.to_string().replace('_', " "))),
            Err(_) => bail!("no whole answer within {} s", limit.as_secs()),
        };
        match status.as_u16() {
            200..=299 | 304 => Ok(start.elapsed()),
            300..=399 => bail!("it answers {status}; give the URL that it redirects to"),
            401 | 403 => bail!("it answers {status}; pass credentials with -H"),
            _ => bail!("it answers {status}"),
        }
    }
}
