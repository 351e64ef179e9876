//! The pool, as its users see it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use prometheus::Registry;
use tokio::sync::oneshot;

use crate::policy::{GoalChange, Reason};
use crate::scheduler::Scheduler;
use crate::settings::Limits;
use crate::worker::{self, Worker};
use crate::{blocking, metrics};

/// Dropping the pool drops its queued work, and waits for no thread.
pub struct Pool {
    scheduler: Arc<Scheduler>,
}

impl Pool {
    /// Each new thread starts in `thread_main`, which sets it up and calls [`Worker::run`].
    pub fn start(
        limits: Limits,
        thread_main: impl Fn(Worker) + Send + Sync + 'static,
    ) -> std::io::Result<Self> {
        let thread_main = Arc::new(thread_main);
        let start_thread = move |scheduler, id| worker::spawn(scheduler, id, thread_main.clone());
        let scheduler = Arc::new(Scheduler::new(limits, Box::new(start_thread)));
        let clock = scheduler.clone();
        std::thread::Builder::new().name("pool-clock".into()).spawn(move || clock.run_clock())?;
        Ok(Self { scheduler })
    }

    /// Queues a task now. It runs to its end even if nobody waits for it any more.
    pub fn spawn<F>(&self, task: F) -> impl Future<Output = F::Output> + use<F>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let task = async move {
            let outcome = AssertUnwindSafe(task).catch_unwind().await;
            worker::complete(|| _ = sender.send(outcome));
        };
        let scheduler = self.scheduler.clone();
        let (runnable, handle) =
            async_task::spawn(task, move |task| worker::schedule(&scheduler, task));
        handle.detach();
        runnable.schedule();
        delivered(receiver).map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// `Task.Delay`: it ends only when a pool thread is free to fire its timer.
    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + use<> {
        let (sender, receiver) = oneshot::channel();
        let worker = worker::current(&self.scheduler).unwrap_or_default();
        let millis = u32::try_from(duration.as_millis()).unwrap_or(u32::MAX);
        let fire = Box::new(|| _ = sender.send(()));
        self.scheduler
            .update(|state, now| state.timers.insert(worker, now + u64::from(millis), fire));
        delivered(receiver)
    }

    /// Wraps a future that the calling worker is about to block on, which makes it `.Result`: the
    /// pool learns that the worker is blocked, and only a pool thread can deliver the completion.
    pub fn blocking_wait<F: Future>(&self, future: F) -> impl Future<Output = F::Output> {
        blocking::wait(&self.scheduler, future)
    }

    pub fn queued(&self) -> usize {
        self.scheduler.state.lock().queues.len()
    }

    /// Threads that each rule has added to the goal.
    pub fn injections(&self) -> BTreeMap<Reason, u64> {
        self.scheduler.state.lock().policy.journal().injections.clone()
    }

    pub fn register_metrics(&self, registry: &Registry) -> prometheus::Result<()> {
        metrics::register(&self.scheduler, registry)
    }

    #[cfg(test)]
    pub(crate) fn counts(&self) -> crate::policy::Counts {
        self.scheduler.state.lock().policy.counts()
    }

    /// The latest changes of the thread goal, oldest first.
    pub fn goal_changes(&self) -> Vec<GoalChange> {
        self.scheduler.state.lock().policy.journal().changes.clone().into()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.scheduler.stop();
    }
}

/// Work that a stopped pool has dropped never completes.
async fn delivered<T>(receiver: oneshot::Receiver<T>) -> T {
    match receiver.await {
        Ok(value) => value,
        Err(_) => std::future::pending().await,
    }
}
