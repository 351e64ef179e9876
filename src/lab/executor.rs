//! The ways in which a handler can wait, on whichever pool runs it.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Context;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::Either;
use prometheus::{IntGauge, Registry, register_int_gauge_with_registry};
use starvelab_common::metrics::GaugeGuard;
use starvelab_pool::{self as pool, Pool};
use starvelab_probe::{Monitor, Route};
use tokio::runtime::Handle;

use crate::http::Problem;
use crate::lab::hangs::{HangEnded, Hangs};
use crate::lab::waste::WasteMeter;

/// Work whose client has left still waits its turn, so the queue needs a bound.
const MAX_WAITING_OFFLOADS: i64 = 100_000;
/// The same for the .NET-style pool, where each item in the queue holds a request's buffers.
const MAX_WAITING_REQUESTS: usize = 25_000;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ExecutorKind {
    /// A fixed set of workers, and a separate pool for blocking calls
    Tokio,
    /// One pool for everything, which grows by the rules of .NET's ThreadPool
    Dotnet,
}

/// Starts the .NET-style pool, watched by the probe. Its handlers can still use `io`'s timers,
/// sockets and tasks.
pub fn start_pool(
    settings: &pool::Settings,
    io: Handle,
    monitor: &Monitor,
    registry: &Registry,
) -> anyhow::Result<Pool> {
    let watched = monitor.pool("dotnet");
    let pool = Pool::start(settings.limits()?, move |worker| {
        let _io = io.enter();
        let thread = watched.register_thread();
        worker.run(|| thread.working());
    })
    .context("cannot start the .NET-style pool")?;
    pool.register_metrics(registry)?;
    Ok(pool)
}

#[derive(Clone)]
pub struct Executor {
    /// Without it, handlers run on Tokio.
    pool: Option<Arc<Pool>>,
    hangs: Hangs,
    // Counted here because Tokio's blocking-pool metrics are unstable.
    offloads_waiting: IntGauge,
    offloads_running: IntGauge,
    waste: WasteMeter,
}

impl Executor {
    pub fn new(pool: Option<Pool>, hangs: Hangs, registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            pool: pool.map(Arc::new),
            hangs,
            offloads_waiting: register_int_gauge_with_registry!(
                "starvelab_offloads_waiting",
                "Offloaded calls that wait for a thread.",
                registry
            )?,
            offloads_running: register_int_gauge_with_registry!(
                "starvelab_offloads_running",
                "Offloaded calls that have a thread.",
                registry
            )?,
            waste: WasteMeter::new("offload", registry)?,
        })
    }

    /// Runs a request's handler. Tokio drops it when the client leaves; the pool, like .NET, does not.
    pub fn run<F>(&self, handler: F) -> impl Future<Output = F::Output> + use<F>
    where
        F: Future<Output = Result<Response, Infallible>> + Send + 'static,
    {
        let Some(pool) = &self.pool else {
            return Either::Left(handler);
        };
        Either::Right(if pool.queued() < MAX_WAITING_REQUESTS {
            pool.spawn(handler).boxed()
        } else {
            let full = format!("{MAX_WAITING_REQUESTS} requests already wait for a thread");
            std::future::ready(Ok(Problem::busy(full).into_response())).boxed()
        })
    }

    /// Blocks this thread until `work` is done: `futures::executor::block_on`, or `.Result`.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T, HangEnded> {
        match &self.pool {
            Some(pool) => self.hangs.park_until(pool.blocking_wait(work)),
            None => self.hangs.park_until(work),
        }
    }

    /// Runs `work` on another thread: `spawn_blocking`, or `Task.Run`.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        if self.offloads_waiting() >= MAX_WAITING_OFFLOADS {
            return Err(Problem::busy(format!(
                "{MAX_WAITING_OFFLOADS} calls already wait for a thread"
            )));
        }
        let waiting = GaugeGuard::new(&self.offloads_waiting);
        let running = self.offloads_running.clone();
        let (_caller, tracked) = self.waste.track();
        let counted_work = move || {
            drop(waiting);
            let _running = (GaugeGuard::new(&running), tracked.begin());
            work()
        };
        match &self.pool {
            Some(pool) => Ok(pool.spawn(Route::carry(async { counted_work() })).await),
            None => tokio::task::spawn_blocking(counted_work).await.map_err(Problem::internal),
        }
    }

    pub fn offloads_waiting(&self) -> i64 {
        self.offloads_waiting.get()
    }
}
