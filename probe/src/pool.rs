//! Lets a thread pool other than Tokio's be watched too.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::slots::Slot;

/// A thread pool whose threads count as workers: in the metrics, and in the diagnosis.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), starvelab_probe::Error> {
/// # let monitor = starvelab_probe::Monitor::builder(tokio::runtime::Handle::current()).start()?;
/// # let queue: Vec<fn()> = Vec::new();
/// let pool = monitor.pool("render");
/// std::thread::spawn(move || {
///     let thread = pool.register_thread();
///     for job in queue {
///         let _working = thread.working();
///         job();
///     }
/// });
/// # Ok(()) }
/// ```
///
/// [`Route`](crate::Route) carries a request's route onto these threads.
#[derive(Clone, Debug)]
pub struct Pool {
    pub(crate) id: u32,
    pub(crate) name: Arc<str>,
}

impl Pool {
    pub(crate) fn new(name: String) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self { id, name: name.into() }
    }

    /// Makes the calling thread an idle member of the pool, until the result is dropped.
    pub fn register_thread(&self) -> PoolThread {
        let slot = Slot::current();
        slot.set_pool(self.id);
        PoolThread { slot, _stays_on_its_thread: PhantomData }
    }
}

/// A thread's membership of a [`Pool`].
#[must_use = "the thread leaves the pool when this is dropped"]
pub struct PoolThread {
    slot: &'static Slot,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl PoolThread {
    /// Marks one work item or poll. A thread that sleeps before the guard is dropped is blocked.
    #[inline]
    pub fn working(&self) -> Working<'_> {
        Working { thread: self, nested: self.slot.set_working(true) }
    }
}

impl Drop for PoolThread {
    fn drop(&mut self) {
        self.slot.set_pool(0);
    }
}

/// A work item in progress on a [`PoolThread`].
#[must_use = "the thread is idle again when this is dropped"]
pub struct Working<'a> {
    thread: &'a PoolThread,
    nested: bool,
}

impl Drop for Working<'_> {
    #[inline]
    fn drop(&mut self) {
        self.thread.slot.set_working(self.nested);
    }
}
