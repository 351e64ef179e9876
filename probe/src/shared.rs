//! What the sampler publishes, for the monitor and the metrics to read.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use starvelab_inspect::{Diagnosis, Kind, WorkerSample};

use crate::pool::Pool;
use crate::requests::Routes;
use crate::threads::lock;

/// Each lock is held only to copy a pointer or a name.
pub(crate) struct Shared {
    pub routes: &'static Routes,
    /// Whether the service has asked for the layer.
    pub has_layer: AtomicBool,
    pub pools: Mutex<Vec<Pool>>,
    pub latest: Mutex<Arc<Snapshot>>,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub diagnosis: Arc<Diagnosis>,
    pub workers: Vec<WorkerSample>,
    pub has_stacks: bool,
    pub listeners: Vec<i32>,
    pub findings_begun: [u64; Kind::ALL.len()],
    pub blocked_time: Duration,
    pub blocking_pool_wait: Duration,
    pub throttled_time: Option<Duration>,
}

impl Shared {
    pub fn latest(&self) -> Arc<Snapshot> {
        Arc::clone(&lock(&self.latest))
    }
}
