//! What a lesson has to work with.

pub mod backend;
pub mod bulkhead;
pub mod computation;
pub mod executor;
pub mod hangs;
pub mod order;
pub mod waste;

use std::ops::Deref;
use std::sync::Arc;

use prometheus::Registry;
use tokio::runtime::Handle;

use crate::app::Config;
use crate::lab::backend::Backend;
use crate::lab::bulkhead::Bulkhead;
use crate::lab::executor::Executor;
use crate::lab::hangs::Hangs;
use crate::lessons::cpu::CpuPool;
use crate::lessons::dedicated_threads::DedicatedThreads;
use crate::lessons::fanout::CallCounts;
use crate::lessons::reports::BackgroundQueue;
use crate::lessons::timeouts::Deadlines;
use starvelab_jobs::Jobs;
use starvelab_pool::Pool;

const MAX_DETACHED_REPORTS: usize = 10_000;

/// The subject's state: one pointer, since axum clones it for every request.
#[derive(Clone)]
pub struct Lab(Arc<Parts>);

pub struct Parts {
    pub backend: Backend,
    pub executor: Executor,
    pub hangs: Hangs,
    pub bulkhead: Bulkhead,
    pub dedicated_threads: DedicatedThreads,
    pub detached_reports: Bulkhead,
    pub background_reports: BackgroundQueue,
    pub cpu_pool: CpuPool,
    pub deadlines: Deadlines,
    pub fanout_calls: CallCounts,
    pub jobs: Arc<Jobs>,
}

impl Lab {
    pub fn new(
        config: &Config,
        backend: Handle,
        pool: Option<Pool>,
        jobs: Jobs,
        registry: &Registry,
    ) -> anyhow::Result<Self> {
        let hangs = Hangs::new(config.max_hold);
        Ok(Self(Arc::new(Parts {
            backend: Backend::new(backend, config.backend_capacity, hangs.clone(), registry)?,
            executor: Executor::new(pool, hangs.clone(), registry)?,
            hangs,
            bulkhead: Bulkhead::new("places in the bulkhead", config.bulkhead),
            dedicated_threads: DedicatedThreads::default(),
            detached_reports: Bulkhead::new("places for detached reports", MAX_DETACHED_REPORTS),
            background_reports: BackgroundQueue::start(&jobs, config.drain),
            cpu_pool: CpuPool::new(config.cpu_threads),
            deadlines: Deadlines::new(registry)?,
            fanout_calls: CallCounts::new(registry)?,
            jobs: jobs.into(),
        })))
    }
}

impl Deref for Lab {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
