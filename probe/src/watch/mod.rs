//! The sampler: some fifty times a second it checks every worker, from outside the runtime.
//!
//! `starvelab-inspect` reads the threads, and their stacks show which are workers. `assign` keeps
//! those that Tokio's counters show to be this runtime's, and `rules` judges the result.
//!
//! A worker is *stale* while it is unparked and publishes no new metrics, and *stalled* once its
//! thread is known to sleep or compute inside one task.

mod activity;
mod assign;
mod canary;
mod estimate;
mod idle_threads;
mod log;
mod main_task;
mod options;
mod sampler;
mod stacks;
mod stall;
mod tracker;
mod workers;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use starvelab_inspect::Diagnosis;
use tokio::runtime::Handle;

use crate::shared::{Shared, Snapshot};
use crate::threads::{lock, spawn};
pub(crate) use options::Options;

/// How long the start waits for the self-test, so that a stall right after it is caught in time.
const START_TIMEOUT: Duration = Duration::from_secs(3);
const PANICKED: &str = "The probe's sampling thread has panicked, so it reports no more findings. \
    Restart the service to get them back.";

pub(crate) fn start(
    runtime: Handle,
    options: Options,
    caller_file: &str,
    shared: Arc<Shared>,
) -> io::Result<()> {
    let landmarks = stacks::landmarks(caller_file);
    let canaries = canary::Canaries::start(runtime.clone())?;
    let log = log::Log::start()?;
    let workers = workers::Workers::new(runtime.metrics(), Instant::now());
    *lock(&shared.latest) = Arc::new(Snapshot {
        workers: assign::tokio_workers(&workers),
        listeners: crate::platform::listeners().unwrap_or_default(),
        ..Snapshot::default()
    });
    let (ready, is_ready) = mpsc::channel();
    spawn("probe-sampler", move || {
        let watch = || {
            sampler::Sampler::new(shared.clone(), options, landmarks, workers, canaries, log)
                .run(ready)
        };
        // The last sample would otherwise be served as the current state for ever.
        let limits = catch_unwind(AssertUnwindSafe(watch)).err().map(|_| PANICKED.to_owned());
        let mut diagnosis = Diagnosis::default();
        diagnosis.limits.extend(limits);
        *lock(&shared.latest) =
            Arc::new(Snapshot { diagnosis: diagnosis.into(), ..Snapshot::default() });
    })?;
    let _ = is_ready.recv_timeout(START_TIMEOUT);
    Ok(())
}
