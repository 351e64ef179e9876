//! A bounded offload for CPU-bound work: a few threads, a short queue, and 503 beyond that.
//!
//! Plain `spawn_blocking` would start 512 threads, to fight over the same few cores.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::lab::bulkhead::Bulkhead;
use crate::lab::executor::Executor;

const PLACES_PER_THREAD: usize = 4;

pub struct CpuPool {
    places: Bulkhead,
    threads: Arc<Semaphore>,
}

impl CpuPool {
    pub fn new(threads: usize) -> Self {
        Self {
            places: Bulkhead::new("places for CPU-bound work", threads * PLACES_PER_THREAD),
            threads: Arc::new(Semaphore::new(threads)),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        executor: &Executor,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let place = self.places.enter()?;
        // Waiting here, and not in the blocking pool's queue, lets go of clients that leave.
        let thread = self.threads.clone().acquire_owned().await.map_err(Problem::internal)?;
        let work = move || {
            let _held = (place, thread);
            work()
        };
        executor.offload(work).await
    }
}
