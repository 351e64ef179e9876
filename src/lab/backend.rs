//! The database behind the lessons: PostgreSQL with `--database`, and otherwise an embedded
//! stand-in, whose latency is a timer.
//!
//! Queries run on the backend's own thread, so it stays healthy whatever happens to the server.
//! Either database finishes a query even when the caller has left, unless it is told to stop.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::StatusCode;
use parking_lot::Mutex;
use prometheus::Registry;
use starvelab_common::metrics::GaugeGuard;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::hangs::{HangEnded, Hangs};
use super::order::{Order, OrderQuery};
use super::postgres::{AsyncConnection, Postgres};
use super::query_meter::QueryMeter;
use super::waste::TrackedWork;
use crate::http::Problem;

const MAX_QUERIES: i64 = 100_000;

type Query = BoxFuture<'static, ()>;

#[derive(Clone)]
pub struct Backend(Arc<Inner>);

struct Inner {
    inbox: mpsc::UnboundedSender<Query>,
    postgres: Option<Postgres>,
    hangs: Hangs,
    slots: Option<Semaphore>,
    slowdown: Mutex<Duration>,
    meter: QueryMeter,
}

/// How an awaited query differs from the usual.
#[derive(Default)]
pub struct Options {
    /// The database gives the query up when this fires.
    pub cancel: Option<CancellationToken>,
    /// One that the caller holds, in place of one from the driver's pool.
    pub connection: Option<AsyncConnection>,
}

impl Backend {
    /// A backend on `runtime` that works on `capacity` queries at once, and queues the rest.
    pub fn new(
        runtime: Handle,
        postgres: Option<Postgres>,
        capacity: Option<usize>,
        hangs: Hangs,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let (inbox, arrivals) = mpsc::unbounded_channel();
        runtime.spawn(admit(arrivals));
        Ok(Self(Arc::new(Inner {
            inbox,
            postgres,
            hangs,
            slots: capacity.map(Semaphore::new),
            slowdown: Mutex::default(),
            meter: QueryMeter::new(registry)?,
        })))
    }

    pub fn postgres(&self) -> Option<&Postgres> {
        self.0.postgres.as_ref()
    }

    /// Adds `extra` to every query that starts from now on.
    pub fn slow_down(&self, extra: Duration) {
        *self.0.slowdown.lock() = extra;
    }

    /// At zero latency, the embedded database answers without waiting.
    pub async fn fetch(&self, query: OrderQuery, options: Options) -> Result<Order, Problem> {
        let Inner { postgres, hangs, slowdown, meter, inbox, .. } = &*self.0;
        if query.latency.is_zero() && postgres.is_none() && slowdown.lock().is_zero() {
            meter.duration.observe(0.0);
            return Ok(Order::with_id(query.id));
        }
        if meter.in_flight.get() >= MAX_QUERIES {
            return Err(Problem::busy(format!("the backend already has {MAX_QUERIES} queries")));
        }
        let (_caller, tracked) = meter.waste.track();
        let (reply, answer) = oneshot::channel();
        let (backend, arrived) = (self.0.clone(), Instant::now());
        let in_flight = GaugeGuard::new(&meter.in_flight);
        let query = async move {
            let running = pin!(backend.execute(query, arrived, options.connection, tracked));
            let outcome = backend.unless_cancelled(options.cancel, running).await;
            drop(in_flight);
            reply.send(outcome).ok();
        };
        inbox.send(Box::pin(query)).ok();
        hangs.bound_under_block_on(answer).await?.map_err(|_| HangEnded::Reset)?
    }

    /// The calling thread sleeps until the answer comes. `--max-hold` counts from `since`.
    pub fn fetch_sync(
        &self,
        query: OrderQuery,
        since: std::time::Instant,
    ) -> Result<Order, Problem> {
        let Inner { postgres, hangs, meter, .. } = &*self.0;
        let Some(postgres) = postgres else {
            return hangs.park_until(self.fetch(query, Options::default()), since)?;
        };
        let on_this_thread = async {
            let _in_flight = GaugeGuard::new(&meter.in_flight);
            let (_caller, tracked) = meter.waste.track();
            let connection = postgres.sync_connection(since).await?;
            let send = |query, _| async move { connection.fetch(query) };
            self.0.measure(query, Instant::now(), tracked, send).await
        };
        hangs.park_until(on_this_thread, since)?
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
        query: OrderQuery,
        arrived: Instant,
        connection: Option<AsyncConnection>,
        tracked: TrackedWork,
    ) -> Result<Order, Problem> {
        let Some(postgres) = &self.postgres else {
            let wait = |query: OrderQuery, began: Instant| async move {
                sleep_until(began + query.latency).await;
                Ok((Order::with_id(query.id), began.elapsed()))
            };
            return self.hangs.until_reset(self.measure(query, arrived, tracked, wait)).await?;
        };
        let on_postgres = async {
            let connection = match connection {
                Some(held) => held,
                None => postgres.pool().get().await?,
            };
            // The wait for a connection is no fault of the database's.
            self.measure(query, Instant::now(), tracked, |query, _| connection.fetch(query)).await
        };
        // Boxed, or each of the embedded database's queries would carry room for it too.
        Box::pin(self.hangs.bound(on_postgres)).await?
    }

    /// Waits for a slot, and then has `send` run the query and say how long the database took.
    async fn measure<F: Future<Output = Result<(Order, Duration), Problem>>>(
        &self,
        query: OrderQuery,
        arrived: Instant,
        tracked: TrackedWork,
        send: impl FnOnce(OrderQuery, Instant) -> F,
    ) -> Result<Order, Problem> {
        let _unfinished = self.meter.unfinished(arrived);
        let (_slot, began) = match &self.slots {
            Some(slots) => (Some(slots.acquire().await), Instant::now()),
            None => (None, arrived),
        };
        let _running = tracked.begin();
        let latency = query.latency + *self.slowdown.lock();
        let (order, took) = send(OrderQuery { latency, ..query }, began).await?;
        self.meter.duration.observe((began - arrived + took).as_secs_f64());
        Ok(order)
    }

    async fn unless_cancelled(
        &self,
        cancel: Option<CancellationToken>,
        query: impl Future<Output = Result<Order, Problem>>,
    ) -> Result<Order, Problem> {
        let Some(cancel) = cancel else {
            return query.await;
        };
        cancel.run_until_cancelled(query).await.unwrap_or_else(|| {
            self.meter.cancelled.inc();
            Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, "the query was cancelled"))
        })
    }
}
