//! The events that keep one page up to date. Nothing is sampled while no page is open.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::Event;
use futures_util::stream::{self, Stream, StreamExt};
use serde::Serialize;
use serde_json::json;
use starvelab_probe::WorkerState;
use tokio::time::{MissedTickBehavior, interval};
use tokio_stream::wrappers::{BroadcastStream, IntervalStream, WatchStream};

use super::clock::now_s;
use super::state::Live;
use crate::app::lesson_source;
use crate::measure::page::FindingView;
use crate::measure::watch::{LiveTimeline, Scrape};

const WORKERS_EVERY: Duration = Duration::from_millis(100);
const SAMPLE_EVERY: Duration = Duration::from_millis(500);

pub fn events(live: &Arc<Live>) -> impl Stream<Item = Event> + use<> {
    let supervisor = &live.supervisor;
    let statuses = WatchStream::new(supervisor.status.subscribe());
    let updates = BroadcastStream::new(supervisor.updates.subscribe());
    let feeds = [
        statuses.map(|status| event("status", status)).boxed(),
        updates
            .filter_map(async |line| Some(Event::default().event("load").data(line.ok()?)))
            .boxed(),
        workers(live.clone()).boxed(),
        samples(live.clone()).boxed(),
    ];
    stream::iter([event("lab", live.catalogue())]).chain(stream::select_all(feeds))
}

/// The ids of one pool's workers.
#[derive(Default, Serialize)]
struct ByState {
    parked: Vec<usize>,
    running: Vec<usize>,
    blocked: Vec<usize>,
}

fn workers(live: Arc<Live>) -> impl Stream<Item = Event> {
    ticks(WORKERS_EVERY).map(move |_| {
        let mut pools = BTreeMap::<_, ByState>::new();
        for worker in live.monitor.workers() {
            let pool = pools.entry(worker.pool).or_default();
            match worker.state {
                WorkerState::Parked => pool.parked.push(worker.id),
                WorkerState::Running => pool.running.push(worker.id),
                WorkerState::Blocked => pool.blocked.push(worker.id),
            }
        }
        event("workers", json!({ "at_s": now_s(), "pools": pools }))
    })
}

fn samples(live: Arc<Live>) -> impl Stream<Item = Event> {
    let mut timeline = LiveTimeline::default();
    ticks(SAMPLE_EVERY).map(move |_| {
        let play = live.supervisor.status.borrow().play.clone();
        let own_metrics = play.map(|play| play.variant.metrics.clone());
        let own_metrics = own_metrics.unwrap_or_default();
        let scrape = Scrape(live.monitor.metrics_text());
        let diagnosis = live.monitor.diagnosis();
        let findings = diagnosis
            .findings
            .iter()
            .map(|finding| FindingView::with_source(finding, lesson_source::around));
        let data = json!({
            "sample": timeline.next(now_s(), &scrape, &own_metrics),
            "own_metrics": own_metrics.keys().collect::<Vec<_>>(),
            "findings": findings.collect::<Vec<_>>(),
            "limits": diagnosis.limits,
        });
        event("sample", data)
    })
}

fn ticks(every: Duration) -> IntervalStream {
    let mut ticks = interval(every);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    IntervalStream::new(ticks)
}

fn event(name: &str, data: impl Serialize) -> Event {
    let event = Event::default().event(name).json_data(data);
    event.expect("every key is text")
}
