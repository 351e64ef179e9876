//! A server goes on with requests whose clients have left. The next variant must wait for that.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use starvelab_load::{Client, Load, LoadResult, RequestTemplate, Target};
use tokio::time::{sleep, timeout};

const PAUSE: Duration = Duration::from_millis(200);
/// A reply is prompt within twice the time of the load's first replies, and this much more.
const MARGIN: Duration = Duration::from_millis(100);

/// A load that left requests unanswered, and how to tell that the server is past them.
pub struct Backlog {
    request: RequestTemplate,
    prompt: Duration,
}

impl Backlog {
    pub fn left_by(load: &Load, result: &LoadResult) -> Option<Self> {
        let is_unanswered = |cause: &String| cause == "timeout" || cause.starts_with("connection_");
        result.stats.failures.keys().find(|cause| is_unanswered(cause))?;

        let first_served = result.timeline.iter().find(|slice| slice.ok_per_s > 0.0);
        let at_first = first_served.and_then(|slice| slice.p50_ms);
        let mut request = load.request.clone();
        request.numbers_used += result.stats.scheduled;
        // The load's own request waits in every queue that the load did. One that may change data,
        // or that never succeeded, is not sent again: OPTIONS at least waits for a worker.
        if at_first.is_none() || !request.method.is_safe() {
            (request.method, request.body) = (Method::OPTIONS, Bytes::new());
        }
        let limit = at_first.map(|ms| Duration::from_secs_f64(2.0 * ms / 1000.0) + MARGIN);
        Some(Self { request, prompt: limit.unwrap_or(load.timeout / 2).min(load.timeout) })
    }

    /// Asks, one request at a time, until an answer is prompt.
    pub async fn cleared(&self, target: &Target) {
        let (client, mut request) = (Client::new(target.clone()), self.request.clone());
        request.address_to(&target.authority);
        for number in 1.. {
            let asked = tokio::time::Instant::now();
            // Giving up early would only add to the queue.
            let patience = self.prompt.max(Duration::from_secs(5));
            let reply = timeout(patience, client.send(&request.build(number), |_| ())).await;
            if matches!(reply, Ok(Ok(_))) && asked.elapsed() <= self.prompt {
                return;
            }
            sleep(PAUSE).await;
        }
    }
}
