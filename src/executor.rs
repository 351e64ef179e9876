//! The ways in which a handler can wait, on whichever pool runs it.

use prometheus::{IntGauge, Registry, register_int_gauge_with_registry};

use crate::hazards::{Hazards, LetGo};
use crate::metrics::Counted;
use crate::server::Problem;

/// Work whose client has left still waits its turn, so the queue needs a bound.
const MAX_WAITING_OFFLOADS: i64 = 100_000;

#[derive(Clone)]
pub struct Executor {
    hazards: Hazards,
    // Counted here because Tokio's blocking-pool metrics are unstable.
    offloads_waiting: IntGauge,
    offloads_running: IntGauge,
}

impl Executor {
    pub fn new(hazards: Hazards, registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            hazards,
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
        })
    }

    /// Blocks this thread until `work` is done: `futures::executor::block_on`, or `.Result`.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T, LetGo> {
        self.hazards.block_on(work)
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
        let waiting = Counted::new(&self.offloads_waiting);
        let running = self.offloads_running.clone();
        let counted_work = move || {
            drop(waiting);
            let _running = Counted::new(&running);
            work()
        };
        tokio::task::spawn_blocking(counted_work)
            .await
            .map_err(Problem::internal)
    }

    pub fn offloads_waiting(&self) -> i64 {
        self.offloads_waiting.get()
    }
}
