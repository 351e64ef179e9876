//! The sampler: some fifty times a second it looks at every worker, from outside the runtime.
//!
//! Tokio says how many workers are unparked, but not which threads they are. The kernel says which
//! threads sleep, and where. `assign` puts the two together, and `rules` judges the result.

mod assign;
mod canary;
mod discovery;
mod estimate;
mod hold;
mod log;
mod main_task;
mod observer;
mod sampler;
mod thread;
mod witness;
mod workers;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use crate::requests::Routes;
use crate::stacks::OwnCode;
use crate::{Diagnosis, Frame, Kind, Pool, WorkerSample};
pub(crate) use assign::Sample;
pub(crate) use canary::Lap;
pub(crate) use discovery::Census;
pub(crate) use hold::Hold;

/// How long the start waits for the self-test, so that a stall right after it is caught in time.
const START_PATIENCE: Duration = Duration::from_secs(3);
const PANICKED: &str = "The probe's sampler has panicked, so nothing is found any more.";

#[derive(Debug, Default)]
pub(crate) struct Options {
    pub sample_busy_threads: bool,
    pub long_lived_routes: Vec<String>,
    pub own_crates: Vec<String>,
    pub point_at: Option<fn(&Frame) -> bool>,
    pub portable: bool,
}

/// What the sampler shares with the monitor. Each lock is held only to copy a pointer or a name.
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

pub(crate) fn start(
    runtime: Handle,
    options: Options,
    starter: &str,
    shared: Arc<Shared>,
) -> io::Result<()> {
    let own = OwnCode::new(starter, options.own_crates.clone());
    let canaries = canary::Canaries::start(runtime.clone())?;
    let log = log::Log::start()?;
    let workers = workers::Workers::new(runtime.metrics(), Instant::now());
    *lock(&shared.latest) = Arc::new(Snapshot {
        workers: assign::lanes(&workers),
        listeners: crate::platform::listeners().unwrap_or_default(),
        ..Snapshot::default()
    });
    let (ready, is_ready) = mpsc::channel();
    spawn("probe-sampler", move || {
        let watch = || {
            sampler::Sampler::new(shared.clone(), options, own, workers, canaries, log).run(ready)
        };
        // Its last sample must not stand for the service's state from then on.
        let limits = catch_unwind(AssertUnwindSafe(watch)).err().map(|_| PANICKED.to_owned());
        let diagnosis = Diagnosis { limits: Vec::from_iter(limits), ..Diagnosis::default() };
        *lock(&shared.latest) =
            Arc::new(Snapshot { diagnosis: diagnosis.into(), ..Snapshot::default() });
    })?;
    let _ = is_ready.recv_timeout(START_PATIENCE);
    Ok(())
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spaces out a costly chore so that it takes a bounded share of one core.
#[derive(Default)]
pub(crate) struct Pace {
    last: Option<(Instant, Duration)>,
}

impl Pace {
    /// Runs `chore` if `gap` has passed since it last ran, and `ratio` times what it then cost.
    pub fn run<T>(&mut self, gap: Duration, ratio: u32, chore: impl FnOnce() -> T) -> Option<T> {
        if self.last.is_some_and(|(at, cost)| at.elapsed() < gap.max(cost * ratio)) {
            return None;
        }
        let cpu_time =
            || crate::platform::cpu_time(crate::platform::thread_id()).unwrap_or_default();
        let before = cpu_time();
        let result = chore();
        // Reading debug data for the first time is slow, and says nothing about the next run.
        let cost = cpu_time().saturating_sub(before).min(Duration::from_millis(10));
        self.last = Some((Instant::now(), cost));
        Some(result)
    }
}
