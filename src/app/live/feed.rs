//! The events that keep one page up to date. Nothing is sampled while no page is open.

use std::sync::Arc;

use axum::response::sse::Event;
use futures_util::stream::{self, Stream, StreamExt};
use serde_json::json;
use tokio_stream::wrappers::{BroadcastStream, WatchStream};

use super::state::Live;
use crate::app::clock::now_s;
use crate::app::events::{SAMPLE_EVERY, event, ticks, workers};
use crate::app::lesson_source;
use crate::measure::page::FindingView;
use crate::measure::watch::{LiveTimeline, Scrape};

pub fn events(live: &Arc<Live>) -> impl Stream<Item = Event> + use<> {
    let supervisor = &live.supervisor;
    let statuses = WatchStream::new(supervisor.status.subscribe());
    let updates = BroadcastStream::new(supervisor.updates.subscribe());
    let monitor = live.monitor.clone();
    let feeds = [
        statuses.map(|status| event("status", status)).boxed(),
        updates
            .filter_map(async |line| Some(Event::default().event("load").data(line.ok()?)))
            .boxed(),
        workers(move || monitor.workers()).boxed(),
        samples(live.clone()).boxed(),
    ];
    stream::iter([event("lab", live.catalogue())]).chain(stream::select_all(feeds))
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
