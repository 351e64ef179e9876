//! The events that keep one page up to date. Nothing is sampled while no page is open.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::Event;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use serde_json::json;
use starvelab_probe::Monitor;
use tokio::sync::watch;
use tokio_stream::wrappers::BroadcastStream;

use super::choice::Choice;
use super::relay::relay;
use super::state::Live;
use super::supervisor::Status;
use crate::app::clock::now_s;
use crate::app::events::{SAMPLE_EVERY, by_pool, event, ticks, workers};
use crate::app::lesson_source;
use crate::measure::page::FindingView;
use crate::measure::watch::{LiveTimeline, Scrape, Selector};

/// Tells a page that this lab is still there, while the lab that it shows is starting or down.
const CLOCK_EVERY: Duration = Duration::from_secs(1);

pub fn events(live: &Arc<Live>) -> impl Stream<Item = Event> + use<> {
    let supervisor = &live.supervisor;
    let updates = BroadcastStream::new(supervisor.updates.subscribe());
    let lab = live.clone();
    let feeds = [
        for_latest(&supervisor.status, move |status| {
            stream::iter([event("status", status)]).chain(readings_during(status, &lab))
        }),
        for_latest(&supervisor.played, |played| stream::iter([event("played", played.tables())])),
        updates
            .filter_map(async |line| Some(Event::default().event("load").data(line.ok()?)))
            .boxed(),
        ticks(CLOCK_EVERY).map(|_| event("clock", now_s())).boxed(),
    ];
    stream::iter([event("lab", live.catalogue())]).chain(stream::select_all(feeds))
}

/// What this lab's own probe sees.
pub fn readings(
    live: &Live,
    own_metrics: BTreeMap<String, Selector>,
) -> impl Stream<Item = Event> + use<> {
    let monitor = live.monitor.clone();
    let samples = samples(monitor.clone(), own_metrics);
    let readings = stream::select(workers(move || monitor.workers()), samples);
    stream::iter([event("executor", live.executor)]).chain(readings)
}

/// The page shows a scenario's own lab while that runs, and otherwise this one.
fn readings_during(status: &Status, live: &Live) -> BoxStream<'static, Event> {
    let choice = status.play.as_ref().filter(|_| status.running).map(|play| &play.choice);
    match (choice, &status.fresh_lab) {
        (Some(Choice::Scenario { scenario, .. }), Some(lab)) => {
            relay(lab, format!("/live/readings?scenario={scenario}")).boxed()
        }
        (Some(Choice::Scenario { .. }), None) => stream::empty().boxed(),
        _ => readings(live, BTreeMap::new()).boxed(),
    }
}

/// The events of the latest value, until there is another.
fn for_latest<T: Send + Sync + 'static, S: Stream<Item = Event> + Send + 'static>(
    values: &watch::Sender<T>,
    events_of: impl Fn(&T) -> S + Send + 'static,
) -> BoxStream<'static, Event> {
    let mut values = values.subscribe();
    values.mark_changed();
    let streams = stream::unfold((values, events_of), async |(mut values, events_of)| {
        values.changed().await.ok()?;
        let events = events_of(&values.borrow_and_update());
        let mut next = values.clone();
        Some((events.take_until(async move { next.changed().await }), (values, events_of)))
    });
    streams.flatten().boxed()
}

fn samples(monitor: Monitor, own_metrics: BTreeMap<String, Selector>) -> impl Stream<Item = Event> {
    let mut timeline = LiveTimeline::default();
    ticks(SAMPLE_EVERY).map(move |_| {
        let scrape = Scrape(monitor.metrics_text());
        let (diagnosis, pools) = (monitor.diagnosis(), by_pool(monitor.workers()));
        let findings = diagnosis
            .findings
            .iter()
            .map(|finding| FindingView::with_source(finding, lesson_source::around));
        let data = json!({
            "sample": timeline.next(now_s(), &scrape, &own_metrics),
            "own_metrics": own_metrics.keys().collect::<Vec<_>>(),
            "pools": pools,
            "findings": findings.collect::<Vec<_>>(),
            "notes": diagnosis.notes,
            "limits": diagnosis.limits,
        });
        event("sample", data)
    })
}
