//! The "database". Its latency is the one simulated thing in the lab.
//!
//! It runs on its own thread, so it stays healthy whatever happens to the server. Like most real
//! databases, it finishes a query even when the caller has left, unless it is told to stop.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::StatusCode;
use parking_lot::Mutex;
use prometheus::{
    Histogram, IntCounter, IntGauge, PullingGauge, Registry, register_histogram_with_registry,
    register_int_counter_with_registry, register_int_gauge_with_registry,
};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::http::Problem;
use crate::lab::hangs::{HangEnded, Hangs};
use crate::lab::order::{Order, OrderQuery};
use crate::lab::waste::{TrackedWork, WasteMeter};
use starvelab_common::metrics::GaugeGuard;

const MAX_QUERIES: i64 = 100_000;
const LATENCY_BUCKETS: [f64; 21] = [
    0.001, 0.005, 0.01, 0.025, 0.05, 0.06, 0.1, 0.11, 0.15, 0.2, 0.22, 0.3, 0.5, 0.55, 1.0, 1.1,
    2.0, 2.2, 5.0, 10.0, 60.0,
];

type Query = BoxFuture<'static, ()>;

#[derive(Clone)]
pub struct Backend(Arc<Inner>);

struct Inner {
    inbox: mpsc::UnboundedSender<Query>,
    hangs: Hangs,
    slots: Option<Semaphore>,
    slowdown: Mutex<Duration>,
    in_flight: IntGauge,
    unfinished: Arc<UnfinishedQueries>,
    duration: Histogram,
    cancelled: IntCounter,
    waste: WasteMeter,
}

impl Backend {
    /// A backend on `runtime` that works on `capacity` queries at once, and queues the rest.
    pub fn new(
        runtime: Handle,
        capacity: Option<usize>,
        hangs: Hangs,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let (inbox, arrivals) = mpsc::unbounded_channel();
        runtime.spawn(admit(arrivals));
        let unfinished = Arc::<UnfinishedQueries>::default();
        let watched = unfinished.clone();
        registry.register(Box::new(PullingGauge::new(
            "starvelab_backend_oldest_query_seconds",
            "How long ago the oldest query that has not finished arrived, or 0.",
            Box::new(move || watched.oldest_age().as_secs_f64()),
        )?))?;
        Ok(Self(Arc::new(Inner {
            inbox,
            hangs,
            slots: capacity.map(Semaphore::new),
            slowdown: Mutex::default(),
            unfinished,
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
        })))
    }

    /// The calling thread sleeps until the answer comes. `--max-hold` counts from `since`.
    pub fn fetch_sync(
        &self,
        query: OrderQuery,
        since: std::time::Instant,
    ) -> Result<Order, Problem> {
        self.0.hangs.park_until(self.fetch(query, None), since)?
    }

    /// Adds `extra` to every query that starts from now on.
    pub fn slow_down(&self, extra: Duration) {
        *self.0.slowdown.lock() = extra;
    }

    /// The backend gives the query up when `cancel` fires. At zero latency it answers at once.
    pub async fn fetch(
        &self,
        OrderQuery { id, latency }: OrderQuery,
        cancel: Option<CancellationToken>,
    ) -> Result<Order, Problem> {
        if latency.is_zero() && self.0.slowdown.lock().is_zero() {
            self.0.duration.observe(0.0);
            return Ok(Order::with_id(id));
        }
        if self.0.in_flight.get() >= MAX_QUERIES {
            return Err(Problem::busy(format!("the backend already has {MAX_QUERIES} queries")));
        }
        let (_caller, tracked) = self.0.waste.track();
        let (reply, answer) = oneshot::channel();
        let (backend, arrived) = (self.0.clone(), Instant::now());
        let in_flight = GaugeGuard::new(&self.0.in_flight);
        let query = async move {
            let outcome = backend.execute(arrived, latency, cancel, tracked).await;
            drop(in_flight);
            reply.send(outcome).ok();
        };
        self.0.inbox.send(Box::pin(query)).ok();
        self.0.hangs.bound_under_block_on(answer).await?.map_err(|_| HangEnded::Reset)??;
        Ok(Order::with_id(id))
    }
}

/// When each arrived. A query that hangs adds nothing to the histogram, and shows only here.
#[derive(Default)]
struct UnfinishedQueries(Mutex<BTreeSet<(Instant, task::Id)>>);

impl UnfinishedQueries {
    /// Lists the calling task's query until the guard is dropped.
    fn enter(&self, arrived: Instant) -> impl Drop {
        let query = (arrived, task::id());
        self.0.lock().insert(query);
        scopeguard::guard((), move |()| {
            self.0.lock().remove(&query);
        })
    }

    fn oldest_age(&self) -> Duration {
        self.0.lock().first().map_or(Duration::ZERO, |(arrived, _)| arrived.elapsed())
    }
}

/// Starts queries once in each tick of the timer, since waking this thread for every one would
/// cost more than the request does. Unless they queue for slots, their time counts from arrival.
async fn admit(mut arrivals: mpsc::UnboundedReceiver<Query>) {
    let mut batch = Vec::new();
    while arrivals.recv_many(&mut batch, usize::MAX).await > 0 {
        batch.drain(..).for_each(|query| drop(tokio::spawn(query)));
        sleep(Duration::ZERO).await;
    }
}

impl Inner {
    async fn execute(
        &self,
        arrived: Instant,
        latency: Duration,
        cancel: Option<CancellationToken>,
        tracked: TrackedWork,
    ) -> Result<(), Problem> {
        let _unfinished = self.unfinished.enter(arrived);
        let query = self.hangs.until_reset(async {
            let (_slot, began) = match &self.slots {
                Some(slots) => (Some(slots.acquire().await), Instant::now()),
                None => (None, arrived),
            };
            let _running = tracked.begin();
            let slowdown = *self.slowdown.lock();
            sleep_until(began + latency + slowdown).await;
            self.duration.observe(arrived.elapsed().as_secs_f64());
        });
        let Some(cancel) = cancel else {
            return Ok(query.await?);
        };
        let Some(answer) = cancel.run_until_cancelled(query).await else {
            self.cancelled.inc();
            return Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, "the query was cancelled"));
        };
        Ok(answer?)
    }
}
