//! The pool that a burst runs on, with no server around it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::Either;
use parking_lot::Mutex;
use starvelab_common::runtime::OwnRuntime;
use starvelab_pool::{Limits, Pool};
use tokio::runtime::{Builder, Handle};

use crate::lab::executor::ExecutorKind;

pub enum AnyPool {
    /// The timers are on another runtime: blocked workers would never drive their own.
    Tokio {
        workers: Handle,
        timers: Handle,
    },
    Dotnet(Pool),
}

impl AnyPool {
    /// The caller keeps Tokio's runtime, so that none of its own tasks is the one to drop it.
    pub fn start(
        kind: ExecutorKind,
        limits: Limits,
        threads: &ThreadHistory,
    ) -> anyhow::Result<(Self, Option<OwnRuntime>)> {
        let (starts, stops) = (threads.clone(), threads.clone());
        Ok(match kind {
            ExecutorKind::Tokio => {
                let mut builder = Builder::new_multi_thread();
                builder.worker_threads(limits.processors);
                builder
                    .on_thread_start(move || starts.count(1))
                    .on_thread_stop(move || stops.count(-1));
                let runtime = OwnRuntime::build("burst", builder)?;
                (Self::Tokio { workers: runtime.clone(), timers: Handle::current() }, Some(runtime))
            }
            ExecutorKind::Dotnet => {
                let pool = Pool::start(limits, move |worker| {
                    starts.count(1);
                    worker.run(|| ());
                    stops.count(-1);
                })?;
                (Self::Dotnet(pool), None)
            }
        })
    }

    pub fn dotnet(&self) -> Option<&Pool> {
        match self {
            Self::Tokio { .. } => None,
            Self::Dotnet(pool) => Some(pool),
        }
    }

    pub fn spawn(&self, item: impl Future<Output = ()> + Send + 'static) {
        match self {
            Self::Tokio { workers, .. } => drop(workers.spawn(item)),
            Self::Dotnet(pool) => drop(pool.spawn(item)),
        }
    }

    pub fn sleep(&self, delay: Duration) -> impl Future<Output = ()> + use<> {
        match self {
            Self::Tokio { timers, .. } => {
                let _entered = timers.enter();
                Either::Left(tokio::time::sleep(delay))
            }
            Self::Dotnet(pool) => Either::Right(pool.sleep(delay)),
        }
    }

    #[expect(clippy::disallowed_methods, reason = "blocking is the experiment")]
    pub fn block_on(&self, wait: impl Future<Output = ()>) {
        match self {
            Self::Tokio { .. } => futures::executor::block_on(wait),
            Self::Dotnet(pool) => futures::executor::block_on(pool.blocking_wait(wait)),
        }
    }

    pub async fn offload(&self, call: impl FnOnce() + Send + 'static) {
        match self {
            Self::Tokio { workers, .. } => drop(workers.spawn_blocking(call).await),
            Self::Dotnet(pool) => pool.spawn(async { call() }).await,
        }
    }
}

/// The number of threads after each start or exit, as the threads themselves report it.
#[derive(Clone, Default)]
pub struct ThreadHistory(Arc<Mutex<Vec<(Instant, usize)>>>);

impl ThreadHistory {
    fn count(&self, change: isize) {
        let mut history = self.0.lock();
        let threads = history.last().map_or(0, |&(_, threads)| threads);
        history.push((Instant::now(), threads.saturating_add_signed(change)));
    }

    pub fn at(&self, time: Instant) -> usize {
        self.0.lock().iter().rfind(|(at, _)| *at <= time).map_or(0, |&(_, threads)| threads)
    }

    pub fn peak(&self) -> usize {
        self.0.lock().iter().map(|&(_, threads)| threads).max().unwrap_or(0)
    }
}
