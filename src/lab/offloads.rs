//! Counts the calls that wait for a pool's thread, or have one. Tokio's own counts are unstable.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use prometheus::{IntGauge, Registry, register_int_gauge_with_registry};
use starvelab_common::metrics::GaugeGuard;

use super::waste::{Running, TrackedWork, WasteMeter};
use crate::http::Problem;

/// Work whose client has left still waits its turn, so the queue needs a bound.
const MAX_WAITING: i64 = 100_000;

#[derive(Clone)]
pub struct Offloads {
    waiting: IntGauge,
    running: IntGauge,
    waste: WasteMeter,
}

impl Offloads {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            waiting: register_int_gauge_with_registry!(
                "starvelab_offloads_waiting",
                "Offloaded calls that wait for a thread.",
                registry
            )?,
            running: register_int_gauge_with_registry!(
                "starvelab_offloads_running",
                "Offloaded calls that have a thread.",
                registry
            )?,
            waste: WasteMeter::new("offload", registry)?,
        })
    }

    pub fn waiting(&self) -> i64 {
        self.waiting.get()
    }
}

/// One request's call. It waits until it is started, and runs until it is dropped.
pub struct Offload {
    waiting: Option<(GaugeGuard, TrackedWork)>,
    running: Option<(GaugeGuard, Running)>,
    all_running: IntGauge,
}

impl Offload {
    pub fn start(&mut self) {
        if let Some((_waiting, tracked)) = self.waiting.take() {
            self.running = Some((GaugeGuard::new(&self.all_running), tracked.begin()));
        }
    }
}

/// Gives the request an [`Offload`], and notes when its handler stops waiting for it.
pub async fn count(
    State(offloads): State<Offloads>,
    mut request: Request,
    handler: Next,
) -> Result<Response, Problem> {
    if offloads.waiting() >= MAX_WAITING {
        return Err(Problem::busy(format!("{MAX_WAITING} calls already wait for a thread")));
    }
    let (_caller, tracked) = offloads.waste.track();
    let waiting = Some((GaugeGuard::new(&offloads.waiting), tracked));
    let offload = Offload { waiting, running: None, all_running: offloads.running };
    request.extensions_mut().insert(Arc::new(Mutex::new(offload)));
    Ok(handler.run(request).await)
}
