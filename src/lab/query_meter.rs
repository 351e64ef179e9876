//! The backend's metrics, which mean the same whichever database answers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::{
    Histogram, IntCounter, IntGauge, PullingGauge, Registry, register_histogram_with_registry,
    register_int_counter_with_registry, register_int_gauge_with_registry,
};
use tokio::time::Instant;

use super::waste::WasteMeter;

const LATENCY_BUCKETS: [f64; 21] = [
    0.001, 0.005, 0.01, 0.025, 0.05, 0.06, 0.1, 0.11, 0.15, 0.2, 0.22, 0.3, 0.5, 0.55, 1.0, 1.1,
    2.0, 2.2, 5.0, 10.0, 60.0,
];

pub struct QueryMeter {
    pub in_flight: IntGauge,
    pub duration: Histogram,
    pub cancelled: IntCounter,
    pub waste: WasteMeter,
    /// When each arrived. A query that hangs adds nothing to the histogram, and shows only here.
    unfinished: Arc<Mutex<BTreeSet<(Instant, u64)>>>,
    next_id: AtomicU64,
}

impl QueryMeter {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let unfinished = Arc::<Mutex<BTreeSet<(Instant, u64)>>>::default();
        let watched = unfinished.clone();
        let oldest = move || watched.lock().first().map_or(Duration::ZERO, |(at, _)| at.elapsed());
        registry.register(Box::new(PullingGauge::new(
            "starvelab_backend_oldest_query_seconds",
            "How long ago the oldest query that has not finished arrived, or 0.",
            Box::new(move || oldest().as_secs_f64()),
        )?))?;
        Ok(Self {
            in_flight: register_int_gauge_with_registry!(
                "starvelab_backend_queries_in_flight",
                "Queries that the backend is running or has queued.",
                registry
            )?,
            duration: register_histogram_with_registry!(
                "starvelab_backend_query_duration_seconds",
                "Time from a query's arrival at the backend to its answer.",
                LATENCY_BUCKETS.to_vec(),
                registry
            )?,
            cancelled: register_int_counter_with_registry!(
                "starvelab_backend_queries_cancelled_total",
                "Queries that the backend gave up at their caller's request.",
                registry
            )?,
            waste: WasteMeter::new("backend", registry)?,
            unfinished,
            next_id: AtomicU64::new(0),
        })
    }

    /// Lists a query as unfinished until the guard is dropped.
    pub fn unfinished(&self, arrived: Instant) -> impl Drop {
        let query = (arrived, self.next_id.fetch_add(1, Ordering::Relaxed));
        self.unfinished.lock().insert(query);
        scopeguard::guard((), move |()| {
            self.unfinished.lock().remove(&query);
        })
    }
}
