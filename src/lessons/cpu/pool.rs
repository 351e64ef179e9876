//! A bounded offload for CPU-bound work: a few threads, a short queue, and 503 beyond that.
//!
//! Plain `spawn_blocking` would start 512 threads, to fight over the same few cores.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;
use crate::lab::hangs::Hangs;

/// One that runs, and three that wait.
const CALLS_PER_THREAD: usize = 4;

pub struct CpuPool {
    lab: Lab,
    calls: Bulkhead,
    threads: Arc<Semaphore>,
}

impl CpuPool {
    pub fn new(lab: &Lab, threads: usize) -> Self {
        Self {
            lab: lab.clone(),
            calls: Bulkhead::new("running or queued computations", threads * CALLS_PER_THREAD),
            threads: Arc::new(Semaphore::new(threads)),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Hangs) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let permit = self.calls.enter()?;
        // Waiting here, and not in the blocking pool's queue, drops the work if its client leaves.
        let thread = self.threads.clone().acquire_owned().await.map_err(Problem::internal)?;
        let hangs = self.lab.hangs.clone();
        let work = move || {
            let _held = (permit, thread);
            work(&hangs)
        };
        self.lab.executor.offload(work).await
    }
}
