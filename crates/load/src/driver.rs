//! Starts a client for each arrival, on time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::answer::{BodyText, UsualAnswer};
use crate::client::Client;
use crate::exchange::Head;
use crate::failure::Failure;
use crate::follow::{Follower, keep};
use crate::load::Load;
use crate::recorder::{Recorder, Window};
use crate::request::Request;
use crate::retry::{Budget, MAX_WAIT, Retry};
use crate::stats::LoadResult;
use crate::target::Target;

/// A request that the driver reaches later than this would measure the driver, not the server.
const MAX_LAG: Duration = Duration::from_millis(500);
const MAX_IN_FLIGHT: usize = 100_000;
/// Clients started between two looks at the replies, whose connections the next ones can reuse.
const BATCH: usize = 64;
const MAX_PAUSE: Duration = Duration::from_millis(1);

pub struct Driver {
    pub recorder: Recorder,
    load: Load,
    /// What every arrival sends, unless each has a number of its own.
    request: Request,
    client: Client,
    budget: Option<Budget>,
    follower: Option<Follower>,
    /// Without it, any status below 400 is a success.
    usual: Option<UsualAnswer>,
}

impl Driver {
    /// `slice` is the time between two points on its timeline.
    pub fn new(load: Load, target: Target, windows: &[Window], slice: Duration) -> Arc<Self> {
        Arc::new(Self::build(load, target, windows, slice))
    }

    /// A driver for which only the `usual` answer is a success.
    pub fn expecting(usual: UsualAnswer, load: Load, target: Target, slice: Duration) -> Arc<Self> {
        Arc::new(Self { usual: Some(usual), ..Self::build(load, target, &[], slice) })
    }

    fn build(mut load: Load, target: Target, windows: &[Window], slice: Duration) -> Self {
        load.request.address_to(&target.authority);
        Self {
            recorder: Recorder::new(&load, windows, slice),
            request: load.request.build(0),
            client: Client::new(target),
            budget: load.retry.and_then(|retry| retry.budget()),
            follower: load.follow.take().map(|follow| Follower::new(follow, &load.request)),
            usual: None,
            load,
        }
    }

    /// Runs the load from `start` until its last request is answered or has timed out.
    /// Dropping the future stops the arrivals.
    pub async fn run(self: &Arc<Self>, start: Instant) {
        // As a task it queues behind the clients that it has started, and cannot outrun them.
        let arrivals = AbortOnDropHandle::new(tokio::spawn(self.clone().dispatch(start)));
        arrivals.await.expect("the driver does not panic");
    }

    pub fn name(&self) -> &str {
        &self.load.name
    }

    /// The requests that have ended so far, and what became of their jobs.
    pub fn result(&self) -> LoadResult {
        LoadResult { jobs: self.follower.as_ref().map(Follower::stats), ..self.recorder.result() }
    }

    async fn dispatch(self: Arc<Self>, start: Instant) {
        let clients = TaskTracker::new();
        let mut batch = 0;
        for (number, offset) in (1..).zip(self.load.schedule.arrivals()) {
            let due = start + offset;
            if due > Instant::now() {
                sleep_until(due).await;
                batch = 0;
            } else if batch == BATCH {
                self.let_replies_in().await;
                batch = 0;
            }
            batch += 1;
            let now = Instant::now();
            self.recorder.arrived(offset);
            if now - due > MAX_LAG.min(self.load.timeout) {
                self.recorder.ended(offset, now - due, 0, Err(Failure::BEHIND));
            } else if clients.len() >= MAX_IN_FLIGHT {
                self.recorder.ended(offset, now - due, 0, Err(Failure::TOO_MANY_IN_FLIGHT));
            } else {
                let driver = self.clone();
                // Boxed, or spawning would copy its kilobytes several times.
                clients.spawn(Box::pin(async move {
                    let (attempts, outcome) = driver.client_of(number, start, due).await;
                    driver.recorder.ended(offset, due.elapsed(), attempts, outcome);
                }));
            }
        }
        clients.close();
        clients.wait().await;
        sleep_until(start + self.load.schedule.duration()).await;
    }

    /// After a stall, a connection for each late request would slow both sides, and so prolong the
    /// stall. The pause is shorter than opening them takes, so a starved server gains nothing by it.
    async fn let_replies_in(&self) {
        let began = Instant::now();
        loop {
            tokio::task::yield_now().await;
            if self.client.idle_connections() >= BATCH || began.elapsed() > MAX_PAUSE {
                return;
            }
        }
    }

    /// All that one arrival does. Returns how many attempts its request took.
    async fn client_of(
        &self,
        number: u64,
        start: Instant,
        due: Instant,
    ) -> (u64, Result<(), Failure>) {
        self.budget.iter().for_each(|budget| budget.deposit(number));
        let mut body = Vec::new();
        let numbered = self.load.request.is_numbered().then(|| self.load.request.build(number));
        let request = numbered.as_ref().unwrap_or(&self.request);
        let (attempts, reply) = self.send(request, start, due, &mut body).await;
        let outcome = match (reply, &self.follower) {
            // Boxed, or every request in flight would carry room for it.
            (Ok(reply), Some(follower)) => {
                Box::pin(follower.follow(&self.client, &reply, &body, number, attempts)).await
            }
            (reply, _) => reply.map(drop),
        };
        (attempts, outcome)
    }

    fn judge(&self, head: &Head, body: &BodyText) -> Result<(), Failure> {
        match &self.usual {
            Some(usual) => usual.compare(head, body),
            None if head.status.as_u16() < 400 => Ok(()),
            None => Err(Failure::Status(head.status)),
        }
    }

    /// One arrival's request with its retries. Returns how many attempts it made.
    async fn send(
        &self,
        request: &Request,
        start: Instant,
        due: Instant,
        body: &mut Vec<u8>,
    ) -> (u64, Result<Head, Failure>) {
        let mut waits = self.load.retry.iter().flat_map(Retry::waits);
        let (mut attempts, mut began) = (0, due);
        loop {
            attempts += 1;
            self.recorder.attempt_sent(began - start, attempts > 1);
            body.clear();
            let mut text = BodyText::default();
            let sending = self.client.send(request, |data| {
                if self.follower.is_some() {
                    keep(body, data);
                } else if self.usual.is_some() {
                    text.add(data);
                }
            });
            let (failure, asked_to_wait) =
                match timeout_at(began + self.load.timeout, sending).await {
                    Ok(Ok(head)) => match self.judge(&head, &text) {
                        Ok(()) => return (attempts, Ok(head)),
                        Err(failure) => (failure, head.retry_after),
                    },
                    Ok(Err(failure)) => (failure, None),
                    Err(_) => (Failure::Timeout, None),
                };
            self.recorder.attempt_failed(began - start);
            let wait = waits.next().map(|wait| wait.max(asked_to_wait.unwrap_or_default()));
            match wait {
                Some(wait)
                    if wait <= MAX_WAIT
                        && failure.is_transient()
                        && self.budget.iter().all(Budget::withdraw) =>
                {
                    sleep(wait).await;
                    began = Instant::now();
                }
                _ => return (attempts, Err(failure)),
            }
        }
    }
}
