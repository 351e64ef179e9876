//! The "database". Its latency is the one simulated thing in the lab.
//!
//! It runs on its own thread, so it stays healthy whatever happens to the subject. Like most real
//! databases, it finishes a query even when the caller has left.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::{
    Histogram, IntGauge, Registry, register_histogram_with_registry,
    register_int_gauge_with_registry,
};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::hazards::{Hazards, LetGo};
use crate::metrics::Counted;
use crate::server::Problem;

/// The longest that a caller may ask a query to take.
pub const MAX_LATENCY: Duration = Duration::from_secs(60);
const MAX_QUERIES: i64 = 100_000;
const LATENCY_BUCKETS: [f64; 21] = [
    0.001, 0.005, 0.01, 0.025, 0.05, 0.06, 0.1, 0.11, 0.15, 0.2, 0.22, 0.3, 0.5, 0.55, 1.0, 1.1,
    2.0, 2.2, 5.0, 10.0, 60.0,
];

#[derive(Clone)]
pub struct Backend(Arc<Inner>);

struct Inner {
    runtime: Handle,
    hazards: Hazards,
    slots: Semaphore,
    slowdown: Mutex<Duration>,
    in_flight: IntGauge,
    duration: Histogram,
}

impl Backend {
    /// A backend on `runtime` that works on `capacity` queries at once, and queues the rest.
    pub fn new(
        runtime: Handle,
        capacity: Option<usize>,
        hazards: Hazards,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        Ok(Self(Arc::new(Inner {
            runtime,
            hazards,
            slots: Semaphore::new(capacity.unwrap_or(Semaphore::MAX_PERMITS)),
            slowdown: Mutex::default(),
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
        })))
    }

    /// The asynchronous driver. At zero latency it answers without waiting.
    pub async fn query(&self, latency: Duration) -> Result<(), Problem> {
        let latency = latency + *self.0.slowdown.lock();
        if latency.is_zero() {
            self.0.duration.observe(0.0);
            return Ok(());
        }
        if self.0.in_flight.get() >= MAX_QUERIES {
            return Err(Problem::busy(format!(
                "the backend already has {MAX_QUERIES} queries"
            )));
        }
        let answer = self.0.runtime.spawn(self.0.clone().execute(latency));
        Ok(answer.await.unwrap_or(Err(LetGo::Released))?)
    }

    /// The synchronous driver: the calling thread sleeps until the answer comes.
    pub fn query_sync(&self, latency: Duration) -> Result<(), Problem> {
        self.0.hazards.block_on(self.query(latency))?
    }

    /// Adds `extra` to every query that starts from now on.
    pub fn slow_down(&self, extra: Duration) {
        *self.0.slowdown.lock() = extra;
    }
}

impl Inner {
    async fn execute(self: Arc<Self>, latency: Duration) -> Result<(), LetGo> {
        let _in_flight = Counted::new(&self.in_flight);
        let arrived = Instant::now();
        let query = async {
            let _slot = self.slots.acquire().await;
            tokio::time::sleep(latency).await;
            self.duration.observe(arrived.elapsed().as_secs_f64());
        };
        self.hazards.until_released(query).await
    }
}
