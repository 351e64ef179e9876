//! `diagnose --serve`: the routes of a probe and a live page, for a process that has neither.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use futures_util::StreamExt;
use futures_util::stream::select;
use hyper_util::service::TowerToHyperService;
use starvelab_diagnose::{Report, Watch};
use tokio_util::sync::CancellationToken;

use super::view::view;
use crate::app::events::{OpenPages, SAMPLE_EVERY, event, ticks, workers};
use crate::app::replies;
use crate::http::guard::Access;
use crate::http::{Problem, listener};
use crate::measure::watch::metrics_text;

const EARLIER_SHOWN: usize = 5;

/// Serves for as long as the caller's runtime runs. Gives its address, and the token if it has one.
pub fn serve(watch: Watch, address: SocketAddr) -> anyhow::Result<(SocketAddr, Option<String>)> {
    let listener = listener::bind(address, "--serve")?;
    let access = Access::new(address, None);
    let found_at = (listener::reachable(listener.local_addr()?), access.token().map(Into::into));
    let router = Router::new()
        .route("/", get(async || replies::page("diagnose")))
        .route("/metrics", get(metrics))
        .route("/diagnosis", get(diagnosis))
        .route("/live/events", get(events))
        .with_state(Arc::new(Served { watch, pages: OpenPages::default() }));
    let service = TowerToHyperService::new(replies::guarded(router, access));
    tokio::spawn(listener::serve(listener, service, CancellationToken::new()));
    Ok(found_at)
}

struct Served {
    watch: Watch,
    pages: OpenPages,
}

async fn metrics(State(served): State<Arc<Served>>) -> Response {
    replies::metrics(metrics_text(&served.watch.snapshot()))
}

async fn diagnosis(State(served): State<Arc<Served>>) -> Response {
    replies::diagnosis(&Report::of_now(&served.watch.snapshot()).json())
}

async fn events(State(served): State<Arc<Served>>) -> Result<Response, Problem> {
    let (watch, same_watch) = (served.watch.clone(), served.watch.clone());
    let reports = ticks(SAMPLE_EVERY).map(move |_| {
        let snapshot = watch.snapshot();
        let mut data = view(&Report::of_now(&snapshot));
        let summaries = snapshot.diagnosis.history.iter().map(|ended| ended.summary.as_str());
        data["earlier"] = summaries.take(EARLIER_SHOWN).collect();
        event("report", data)
    });
    served.pages.send(select(reports, workers(move || same_watch.snapshot().workers.clone())))
}
