//! Asks after each job until it has ended.

use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::body::keep;
use super::end::End;
use super::events::EventReader;
use super::settings::{By, Follow};
use super::tally::{JobStats, JobTally};
use crate::client::Client;
use crate::exchange::Head;
use crate::failure::Failure;
use crate::request::{Request, RequestTemplate};

/// Between polls when the server does not say, and before asking again after a failure.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Follower {
    follow: Follow,
    /// Has the load's headers, since they may hold its credentials.
    request: RequestTemplate,
    tally: Mutex<JobTally>,
}

impl Follower {
    pub fn new(follow: Follow, submission: &RequestTemplate) -> Self {
        let mut request = submission.clone();
        (request.method, request.body) = (Method::GET, Bytes::new());
        let headers = &mut request.headers;
        for about_the_submission in [CONTENT_TYPE.as_str(), "prefer"] {
            headers.remove(about_the_submission);
        }
        if follow.by == By::LongPolling {
            headers.insert("prefer", HeaderValue::from_static("wait=30"));
        }
        Self { follow, request, tally: Mutex::default() }
    }

    /// Takes over once a submission has succeeded, with its reply, its arrival's number and the
    /// attempts that it took.
    pub async fn follow(
        &self,
        client: &Client,
        reply: &Head,
        body: &[u8],
        number: u64,
        attempts: u64,
    ) -> Result<(), Failure> {
        let mut requests = attempts;
        let end = if reply.status != StatusCode::ACCEPTED {
            Ok(End { completed: true, delay: None })
        } else {
            let news = self.wait_for_end(client, reply, body, number, &mut requests);
            timeout(self.follow.within, news).await.unwrap_or(Err(Failure::JobLost))
        };
        self.tally.lock().add(requests, &end);
        if end?.completed { Ok(()) } else { Err(Failure::JobFailed) }
    }

    pub fn stats(&self) -> JobStats {
        self.tally.lock().stats()
    }

    async fn wait_for_end(
        &self,
        client: &Client,
        accepted: &Head,
        body: &[u8],
        number: u64,
        requests: &mut u64,
    ) -> Result<End, Failure> {
        let by = self.follow.by;
        if by == By::Callback {
            let job: Value = serde_json::from_slice(body).unwrap_or_default();
            let id = job["id"].as_str().ok_or(Failure::JobUnnamed)?;
            return Ok(self.follow.inbox.wait_for(id).await);
        }
        if let Some(end) = End::of_status_reply(body) {
            return Ok(end);
        }
        let mut request = self.request.clone();
        request.uri = job_uri(accepted, by).ok_or(Failure::JobUnnamed)?;
        let request = request.build(number);
        let mut pause = (by == By::Polling).then(|| asked_pause(accepted));
        loop {
            sleep(pause.unwrap_or_default()).await;
            *requests += 1;
            let asked = Instant::now();
            pause = match self.ask(client, &request).await {
                Ok((_, Some(end))) => return Ok(end),
                Ok((reply, None)) if reply.status == StatusCode::NOT_FOUND => {
                    return Err(Failure::JobLost);
                }
                Ok(_) if by == By::LongPolling => PAUSE.checked_sub(asked.elapsed()),
                Ok((reply, None)) => Some(asked_pause(&reply)),
                Err(ours @ Failure::NotSent(_)) => return Err(ours),
                // The server may be restarting, and the job safe.
                Err(_) => Some(PAUSE),
            };
        }
    }

    async fn ask(
        &self,
        client: &Client,
        request: &Request,
    ) -> Result<(Head, Option<End>), Failure> {
        let (mut body, mut events, mut end) = (Vec::new(), EventReader::default(), None);
        let read = |data: &[u8]| match self.follow.by {
            By::Events => end = end.take().or_else(|| events.read(data)),
            _ => keep(&mut body, data),
        };
        let reply = client.send(request, read).await?;
        Ok((reply, end.or_else(|| End::of_status_reply(&body))))
    }
}

/// Only the path of `Location` is used, so no reply can send the load to another server.
fn job_uri(accepted: &Head, by: By) -> Option<Uri> {
    let location = accepted.location.as_ref()?;
    match by {
        By::Events => format!("{}/events", location.path()).parse().ok(),
        _ => location.path_and_query().cloned().map(Uri::from),
    }
}

fn asked_pause(reply: &Head) -> Duration {
    reply.retry_after.filter(|pause| !pause.is_zero()).unwrap_or(PAUSE)
}
