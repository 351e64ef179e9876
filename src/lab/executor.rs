//! What runs the handlers: Tokio's workers, or the .NET-style pool.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Context;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::Either;
use prometheus::Registry;
use starvelab_pool::{self as pool, Pool};
use starvelab_probe::{Monitor, Route};
use tokio::runtime::Handle;

use crate::http::Problem;
use crate::lab::hangs::Hangs;
use crate::lab::offloads::Offloads;

/// On the .NET-style pool a request whose client has left still waits its turn, with its buffers.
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
    pub(super) offloads: Offloads,
}

impl Executor {
    pub fn new(pool: Option<Pool>, hangs: Hangs, registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self { pool: pool.map(Arc::new), hangs, offloads: Offloads::new(registry)? })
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

    pub fn offloads_waiting(&self) -> i64 {
        self.offloads.waiting()
    }

    /// Present with `--executor dotnet`.
    pub fn thread_pool(&self) -> Option<ThreadPool> {
        Some(ThreadPool { pool: self.pool.clone()?, hangs: self.hangs.clone() })
    }
}

/// The .NET-style pool, with the calls that C# has for it.
#[derive(Clone)]
pub struct ThreadPool {
    pool: Arc<Pool>,
    hangs: Hangs,
}

impl ThreadPool {
    /// `task.Result`: blocks this thread, and the pool knows that it does.
    #[expect(clippy::disallowed_methods, reason = "this is the blocking call")]
    pub fn result<T>(&self, task: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        futures::executor::block_on(self.hangs.bound(self.pool.blocking_wait(task)))?
    }

    /// `Task.Run(call)`: queues the call on this same pool.
    pub async fn run<T: Send + 'static>(&self, call: impl FnOnce() -> T + Send + 'static) -> T {
        self.pool.spawn(Route::carry(async { call() })).await
    }
}
