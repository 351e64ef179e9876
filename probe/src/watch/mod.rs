//! The sampler: up to fifty times a second it checks every worker, from outside the runtimes.
//!
//! `starvelab-inspect` reads the threads, and their stacks show which are workers. The slots add
//! routes. Tokio's counters and the canaries add evidence about the runtime that the probe was
//! started in, and `rules` judges the result.
//!
//! A worker is *stale* while it is unparked and publishes no new metrics, and *stalled* once its
//! thread is known to sleep or compute inside one task.

mod busy_stacks;
mod canary;
mod counters;
mod estimate;
mod log;
mod options;
mod own_workers;
mod pace;
mod sampler;
mod self_test;
mod stacks;
mod tracker;
mod work;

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
const SHUT_DOWN: &str =
    "The runtime that the probe was started in has shut down, so nothing is watched any more.";

pub(crate) fn start(
    runtime: Handle,
    options: Options,
    caller_file: &str,
    shared: Arc<Shared>,
) -> io::Result<()> {
    let landmarks = stacks::landmarks(caller_file);
    let canaries = canary::Canaries::start(runtime.clone())?;
    let log = log::Log::start()?;
    let mut counters = counters::Counters::new(runtime.metrics(), Instant::now());
    let mut workers = Vec::new();
    crate::rules::add_unseen_workers(&mut workers, &counters.read(Instant::now()), false);
    *lock(&shared.latest) = Arc::new(Snapshot {
        workers,
        listeners: crate::platform::listeners().unwrap_or_default(),
        ..Snapshot::default()
    });
    let (ready, is_ready) = mpsc::channel();
    spawn("probe-sampler", move || {
        let watch = || {
            sampler::Sampler::new(shared.clone(), options, landmarks, counters, canaries, log)
                .run(ready)
        };
        // The last sample would otherwise be served as the current state for ever.
        let why = catch_unwind(AssertUnwindSafe(watch)).map_or(PANICKED, |()| SHUT_DOWN);
        let mut diagnosis = Diagnosis::default();
        diagnosis.limits.push(why.to_owned());
        *lock(&shared.latest) =
            Arc::new(Snapshot { diagnosis: diagnosis.into(), ..Snapshot::default() });
    })?;
    let _ = is_ready.recv_timeout(START_TIMEOUT);
    Ok(())
}
