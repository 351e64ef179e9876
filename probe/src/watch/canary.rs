//! Canaries: empty jobs that are sent into the runtime, to see how long they wait.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::platform;
use crate::samples::{QueueDelay, ThreadId};
use crate::threads::{lock, spawn};

const BLOCKING_GAP: Duration = Duration::from_millis(100);
/// The gap while no worker runs, and so no task can be filling the pool.
const IDLE_BLOCKING_GAP: Duration = Duration::from_secs(3);
const QUEUE_GAP: Duration = Duration::from_millis(50);

pub(super) struct Canaries {
    runtime: Handle,
    results: Arc<CanaryResults>,
    queue_canary: Option<Arc<QueueCanary>>,
    last_queue_delay: QueueDelay,
    was_full: bool,
    /// Asks for a blocking canary.
    blocking_orders: mpsc::SyncSender<()>,
    blocking_checked: Instant,
    blocking_sent: Instant,
}

#[derive(Default)]
struct CanaryResults {
    /// When the unanswered blocking canary was queued, and how long the last one waited.
    blocking: Mutex<(Option<Instant>, Duration)>,
    /// The thread that ran the last blocking canary.
    pool_thread: AtomicU32,
    thread_base_name: OnceLock<String>,
    /// The thread that started the probe or, on a current-thread runtime, that last ran a canary.
    main_thread: AtomicU32,
    shut_down: AtomicBool,
}

/// Lives in a task that never ends, so that only the runtime's shutdown drops it.
struct ShutdownGuard(Arc<CanaryResults>);

impl Drop for ShutdownGuard {
    fn drop(&mut self) {
        self.0.shut_down.store(true, Relaxed);
    }
}

struct QueueCanary {
    sent: Instant,
    first_poll: OnceLock<Duration>,
    total: OnceLock<Duration>,
}

impl Canaries {
    pub fn start(runtime: Handle) -> io::Result<Self> {
        let (blocking_orders, orders) = mpsc::sync_channel(1);
        let mut canaries = Self {
            runtime: runtime.clone(),
            results: Arc::default(),
            queue_canary: None,
            last_queue_delay: QueueDelay::default(),
            was_full: false,
            blocking_orders,
            blocking_checked: Instant::now(),
            blocking_sent: Instant::now(),
        };
        let guard = ShutdownGuard(Arc::clone(&canaries.results));
        runtime.spawn(async move {
            let _guard = guard;
            std::future::pending::<()>().await;
        });
        canaries.results.main_thread.store(platform::thread_id(), Relaxed);
        if canaries.is_current_thread() {
            canaries.send_queue_canary();
        }
        // `spawn_blocking` takes a lock that workers share, so the sampler must not call it.
        let results = Arc::clone(&canaries.results);
        spawn("probe-canary", move || {
            while visit_blocking_pool(&runtime, &results).and_then(|()| orders.recv()).is_ok() {}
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

    /// Sends a blocking canary, unless the thread that ran the last one `is_idle`, which shows that
    /// the pool has room. Canaries would wake each idle thread in turn, and so keep them all alive.
    pub fn check_blocking_pool(
        &mut self,
        workers_ran: Instant,
        is_idle: impl FnOnce(ThreadId) -> Option<bool>,
    ) {
        if self.blocking_checked.elapsed() < BLOCKING_GAP || !self.blocking_waits().0.is_zero() {
            return;
        }
        self.blocking_checked = Instant::now();
        let is_due = match Some(self.results.pool_thread.load(Relaxed))
            .filter(|&id| id != 0)
            .and_then(is_idle)
        {
            Some(true) => return lock(&self.results.blocking).1 = Duration::ZERO,
            Some(false) => true,
            None => {
                workers_ran >= self.blocking_sent
                    || self.blocking_sent.elapsed() >= IDLE_BLOCKING_GAP
            }
        };
        if is_due && self.blocking_orders.try_send(()).is_ok() {
            self.blocking_sent = Instant::now();
        }
    }

    /// Times the queues while no worker is parked. At any other time the task would wake a parked
    /// worker, which would take over I/O from a blocked one and so hide that stall.
    pub fn queue_delay(&mut self, all_unparked: bool) -> QueueDelay {
        let stays_full = std::mem::replace(&mut self.was_full, all_unparked) && all_unparked;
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
            match stays_full {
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

/// Fails when the runtime has shut down, since that drops the job unrun.
fn visit_blocking_pool(
    runtime: &Handle,
    results: &Arc<CanaryResults>,
) -> Result<(), mpsc::RecvError> {
    let (answer, answered) = mpsc::sync_channel(1);
    let for_job = Arc::clone(results);
    runtime.spawn_blocking(move || {
        if for_job.thread_base_name.get().is_none()
            && let Some(stat) = platform::thread_stat(platform::thread_id())
        {
            let _ = for_job.thread_base_name.set(stat.name);
        }
        for_job.pool_thread.store(platform::thread_id(), Relaxed);
        let _ = answer.send(Instant::now());
    });
    let queued = Instant::now();
    lock(&results.blocking).0 = Some(queued);
    let waited = answered.recv()?.saturating_duration_since(queued);
    *lock(&results.blocking) = (None, waited);
    Ok(())
}
