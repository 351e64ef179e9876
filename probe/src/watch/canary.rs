//! Canaries: empty jobs that are sent into the runtime, to see how long they wait.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};

use super::idle_threads::{CanaryThread, IdleThreads};
use crate::platform;
use crate::samples::{QueueDelay, ThreadId};
use crate::threads::{lock, spawn};

const BLOCKING_GAP: Duration = Duration::from_millis(100);
const QUEUE_GAP: Duration = Duration::from_millis(50);

pub(super) struct Canaries {
    runtime: Handle,
    results: Arc<CanaryResults>,
    queue_canary: Option<Arc<QueueCanary>>,
    last_queue_delay: QueueDelay,
}

#[derive(Default)]
struct CanaryResults {
    /// When the unanswered blocking canary was queued, and how long the last one waited.
    blocking: Mutex<(Option<Instant>, Duration)>,
    thread_base_name: OnceLock<String>,
    /// The thread that started the probe or, on a current-thread runtime, that last ran a canary.
    main_thread: AtomicU32,
    shut_down: AtomicBool,
}

struct QueueCanary {
    sent: Instant,
    first_poll: OnceLock<Duration>,
    total: OnceLock<Duration>,
}

impl Canaries {
    pub fn start(runtime: Handle) -> io::Result<Self> {
        let mut canaries = Self {
            runtime: runtime.clone(),
            results: Arc::default(),
            queue_canary: None,
            last_queue_delay: QueueDelay::default(),
        };
        canaries.results.main_thread.store(platform::thread_id(), Relaxed);
        if canaries.is_current_thread() {
            canaries.send_queue_canary();
        }
        // `spawn_blocking` takes a lock that workers share, so the sampler must not call it.
        let results = Arc::clone(&canaries.results);
        spawn("probe-canary", move || {
            let mut idle_threads = IdleThreads::default();
            while let Ok(canary_thread) = visit_blocking_pool(&runtime, &results) {
                idle_threads.wait_while_idle(canary_thread, BLOCKING_GAP);
            }
            results.shut_down.store(true, Relaxed);
        })?;
        Ok(canaries)
    }

    pub fn is_current_thread(&self) -> bool {
        self.runtime.runtime_flavor() == RuntimeFlavor::CurrentThread
    }

    pub fn runtime_is_gone(&self) -> bool {
        self.results.shut_down.load(Relaxed)
    }

    /// The thread that is in the runtime's `block_on`, as far as is known.
    pub fn main_thread(&self) -> ThreadId {
        self.results.main_thread.load(Relaxed)
    }

    /// The name that the runtime gives its threads, without digits.
    pub fn thread_base_name(&self) -> Option<&str> {
        self.results.thread_base_name.get().map(String::as_str)
    }

    /// How long the current blocking canary has waited so far, and how long the last one did.
    pub fn blocking_waits(&self) -> (Duration, Duration) {
        let (queued, last) = *lock(&self.results.blocking);
        (queued.map_or(Duration::ZERO, |at| at.elapsed()), last)
    }

    /// Times the queues while no worker is parked. At any other time the task would wake a parked
    /// worker, which would take over I/O from a blocked one and so hide that stall.
    pub fn queue_delay(&mut self, all_unparked: bool) -> QueueDelay {
        let mut queue_delay = self.last_queue_delay;
        if let Some(times) = &self.queue_canary {
            let age = times.sent.elapsed();
            let so_far = |time: &OnceLock<Duration>, last: Duration| {
                time.get().copied().unwrap_or(age.max(last))
            };
            queue_delay.first_poll = so_far(&times.first_poll, queue_delay.first_poll);
            queue_delay.total = so_far(&times.total, queue_delay.total);
            if times.total.get().is_some() && age > QUEUE_GAP {
                (self.queue_canary, self.last_queue_delay) = (None, queue_delay);
            }
        }
        if self.queue_canary.is_none() {
            match all_unparked {
                true => self.send_queue_canary(),
                false => self.last_queue_delay = QueueDelay::default(),
            }
        }
        queue_delay
    }

    fn send_queue_canary(&mut self) {
        let times = Arc::new(QueueCanary {
            sent: Instant::now(),
            first_poll: OnceLock::new(),
            total: OnceLock::new(),
        });
        self.queue_canary = Some(Arc::clone(&times));
        let results = self.is_current_thread().then(|| Arc::clone(&self.results));
        self.runtime.spawn(async move {
            if let Some(results) = results {
                results.main_thread.store(platform::thread_id(), Relaxed);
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
    results: &Arc<CanaryResults>,
) -> Result<Option<CanaryThread>, mpsc::RecvError> {
    let (answer, answered) = mpsc::sync_channel(1);
    let for_job = Arc::clone(results);
    runtime.spawn_blocking(move || {
        if for_job.thread_base_name.get().is_none()
            && let Some(stat) = platform::thread_stat(platform::thread_id())
        {
            let _ = for_job.thread_base_name.set(stat.name);
        }
        let _ = answer.send((Instant::now(), CanaryThread::this_thread()));
    });
    let queued = Instant::now();
    lock(&results.blocking).0 = Some(queued);
    let (ran, canary_thread) = answered.recv()?;
    let waited = ran.saturating_duration_since(queued);
    *lock(&results.blocking) = (None, waited);
    Ok(canary_thread.filter(|_| waited < BLOCKING_GAP / 10))
}
