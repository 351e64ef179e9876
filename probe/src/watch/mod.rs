//! The sampler.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::requests::Routes;
use crate::{Diagnosis, Pool, WorkerSample, WorkerState, platform, slots};

#[derive(Debug, Default)]
pub(crate) struct Options {
    pub sample_busy_threads: bool,
    pub long_lived_routes: Vec<String>,
}

pub(crate) struct Shared {
    pub routes: &'static Routes,
    pub pools: Mutex<Vec<Pool>>,
    pub latest: Mutex<Arc<Snapshot>>,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub diagnosis: Arc<Diagnosis>,
    pub workers: Vec<WorkerSample>,
    pub listeners: Vec<i32>,
    pub findings_begun: [u64; 6],
    pub blocked_time: Duration,
    pub blocking_pool_wait: Duration,
    pub throttled_time: Option<Duration>,
}

impl Shared {
    pub fn latest(&self) -> Arc<Snapshot> {
        Arc::clone(&lock(&self.latest))
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn start(runtime: Handle, _options: Options, shared: Arc<Shared>) -> io::Result<()> {
    let metrics = runtime.metrics();
    std::thread::Builder::new().spawn(move || {
        loop {
            let _ = slots::notes();
            let workers = (0..metrics.num_workers())
                .map(|id| WorkerSample {
                    id,
                    pool: "tokio".into(),
                    state: if metrics.worker_park_unpark_count(id) % 2 == 1 {
                        WorkerState::Parked
                    } else {
                        WorkerState::Running
                    },
                    route: None,
                })
                .collect();
            *lock(&shared.latest) = Arc::new(Snapshot {
                workers,
                listeners: platform::listeners(),
                ..Snapshot::default()
            });
            std::thread::sleep(Duration::from_millis(50));
        }
    })?;
    Ok(())
}
