//! Small jobs sent into the runtime, to see how long they wait.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};

use super::witness::{Witness, Witnesses};
use super::{lock, spawn};
use crate::platform::{self, ThreadId};

const BLOCKING_GAP: Duration = Duration::from_millis(100);
const LAP_GAP: Duration = Duration::from_millis(50);

pub(super) struct Canaries {
    runtime: Handle,
    reports: Arc<Reports>,
    lap: Option<Arc<LapTimes>>,
    last_lap: Lap,
}

#[derive(Default)]
struct Reports {
    /// When the unanswered blocking canary was queued, and how long the last one waited.
    blocking: Mutex<(Option<Instant>, Duration)>,
    thread_family: OnceLock<String>,
    /// The thread that started the probe or, on a current-thread runtime, that last ran a lap.
    main_thread: AtomicU32,
    shut_down: AtomicBool,
}

/// A task's trip through the runtime's queues.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lap {
    /// Until its first poll: long only if no worker finishes a poll.
    pub first_poll: Duration,
    /// Until its second, after yielding to everything that was ready.
    pub total: Duration,
}

struct LapTimes {
    sent: Instant,
    first_poll: OnceLock<Duration>,
    total: OnceLock<Duration>,
}

impl Canaries {
    pub fn start(runtime: Handle) -> io::Result<Self> {
        let mut canaries = Self {
            runtime: runtime.clone(),
            reports: Arc::default(),
            lap: None,
            last_lap: Lap::default(),
        };
        canaries.reports.main_thread.store(platform::thread_id(), Relaxed);
        if canaries.is_current_thread() {
            canaries.send_lap();
        }
        // `spawn_blocking` takes a lock that workers share, so the sampler must not call it.
        let reports = Arc::clone(&canaries.reports);
        spawn("probe-canary", move || {
            let mut witnesses = Witnesses::default();
            while let Ok(witness) = visit_blocking_pool(&runtime, &reports) {
                witnesses.rest(witness, BLOCKING_GAP);
            }
            reports.shut_down.store(true, Relaxed);
        })?;
        Ok(canaries)
    }

    pub fn is_current_thread(&self) -> bool {
        self.runtime.runtime_flavor() == RuntimeFlavor::CurrentThread
    }

    pub fn runtime_is_gone(&self) -> bool {
        self.reports.shut_down.load(Relaxed)
    }

    /// The thread that is in the runtime's `block_on`, as far as is known.
    pub fn main_thread(&self) -> ThreadId {
        self.reports.main_thread.load(Relaxed)
    }

    /// The name that the runtime gives its threads, without digits.
    pub fn thread_family(&self) -> Option<&str> {
        self.reports.thread_family.get().map(String::as_str)
    }

    /// How long the current blocking canary has waited so far, and how long the last one did.
    pub fn blocking_waits(&self) -> (Duration, Duration) {
        let (queued, last) = *lock(&self.reports.blocking);
        (queued.map_or(Duration::ZERO, |at| at.elapsed()), last)
    }

    /// Times the queues while no worker is parked. At any other time the task would wake a parked
    /// worker, which would take over I/O from a blocked one and so hide that stall.
    pub fn lap(&mut self, all_unparked: bool) -> Lap {
        let mut lap = self.last_lap;
        if let Some(times) = &self.lap {
            let age = times.sent.elapsed();
            let so_far = |time: &OnceLock<Duration>, last: Duration| {
                time.get().copied().unwrap_or(age.max(last))
            };
            lap.first_poll = so_far(&times.first_poll, lap.first_poll);
            lap.total = so_far(&times.total, lap.total);
            if times.total.get().is_some() && age > LAP_GAP {
                (self.lap, self.last_lap) = (None, lap);
            }
        }
        if self.lap.is_none() {
            match all_unparked {
                true => self.send_lap(),
                false => self.last_lap = Lap::default(),
            }
        }
        lap
    }

    fn send_lap(&mut self) {
        let times = Arc::new(LapTimes {
            sent: Instant::now(),
            first_poll: OnceLock::new(),
            total: OnceLock::new(),
        });
        self.lap = Some(Arc::clone(&times));
        let reports = self.is_current_thread().then(|| Arc::clone(&self.reports));
        self.runtime.spawn(async move {
            if let Some(reports) = reports {
                reports.main_thread.store(platform::thread_id(), Relaxed);
            }
            let _ = times.first_poll.set(times.sent.elapsed());
            tokio::task::yield_now().await;
            let _ = times.total.set(times.sent.elapsed());
        });
    }
}

/// Returns the thread that ran the job, if it was free to do so at once. Fails when the runtime has
/// shut down, since that drops the job unrun.
fn visit_blocking_pool(
    runtime: &Handle,
    reports: &Arc<Reports>,
) -> Result<Option<Witness>, mpsc::RecvError> {
    let (answer, answered) = mpsc::sync_channel(1);
    let for_job = Arc::clone(reports);
    runtime.spawn_blocking(move || {
        if for_job.thread_family.get().is_none()
            && let Some(status) = platform::thread_status(platform::thread_id())
        {
            let _ = for_job.thread_family.set(status.family);
        }
        let _ = answer.send((Instant::now(), Witness::this_thread()));
    });
    let queued = Instant::now();
    lock(&reports.blocking).0 = Some(queued);
    let (ran, witness) = answered.recv()?;
    let waited = ran.saturating_duration_since(queued);
    *lock(&reports.blocking) = (None, waited);
    Ok(witness.filter(|_| waited < BLOCKING_GAP / 10))
}
