//! What the pages of `serve` and of `diagnose --serve` share: their events, and how they are sent.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::Event;
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde_json::json;
use starvelab_probe::{WorkerSample, WorkerState};
use tokio::time::{MissedTickBehavior, interval};
use tokio_stream::wrappers::IntervalStream;

use super::clock::now_s;
use crate::http::Problem;
use crate::lab::bulkhead::Bulkhead;

pub const SAMPLE_EVERY: Duration = Duration::from_millis(500);
const WORKERS_EVERY: Duration = Duration::from_millis(100);
const MAX_OPEN_PAGES: usize = 64;

pub struct OpenPages(Bulkhead);

impl Default for OpenPages {
    fn default() -> Self {
        Self(Bulkhead::new("open live pages", MAX_OPEN_PAGES))
    }
}

impl OpenPages {
    pub fn send(
        &self,
        events: impl Stream<Item = Event> + Send + 'static,
    ) -> Result<Response, Problem> {
        let permit = self.0.enter()?;
        let events = events.map(move |event| {
            let _held_while_the_page_is_open = &permit;
            Ok::<_, Infallible>(event)
        });
        Ok(Sse::new(events).into_response())
    }
}

/// The ids of one pool's workers.
#[derive(Default, Serialize)]
struct ByState {
    parked: Vec<usize>,
    running: Vec<usize>,
    blocked: Vec<usize>,
}

/// What the lanes draw.
pub fn workers(read: impl Fn() -> Vec<WorkerSample>) -> impl Stream<Item = Event> {
    ticks(WORKERS_EVERY)
        .map(move |_| event("workers", json!({ "at_s": now_s(), "pools": by_pool(read()) })))
}

pub fn by_pool(workers: Vec<WorkerSample>) -> impl Serialize {
    let mut pools = BTreeMap::<_, ByState>::new();
    for worker in workers {
        let pool = pools.entry(worker.pool).or_default();
        match worker.state {
            WorkerState::Parked => pool.parked.push(worker.id),
            WorkerState::Running => pool.running.push(worker.id),
            WorkerState::Blocked => pool.blocked.push(worker.id),
        }
    }
    pools
}

pub fn ticks(every: Duration) -> IntervalStream {
    let mut ticks = interval(every);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    IntervalStream::new(ticks)
}

pub fn event(name: &str, data: impl Serialize) -> Event {
    let event = Event::default().event(name).json_data(data);
    event.expect("every key is text")
}
