//! A thread pool that runs Rust futures on real threads, by the rules of .NET's ThreadPool.
//!
//! Start with `policy`, which decides how many threads there are. `queues` and `timers` decide what
//! each runs next, and `blocking` is `.Result`. docs/dotnet.md holds it against the real runtime.

mod blocking;
mod metrics;
mod policy;
mod queues;
mod scheduler;
mod settings;
#[cfg(test)]
mod tests;
mod timers;
mod worker;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::oneshot;

pub use self::policy::{Counts, GoalChange, Reason};
use self::scheduler::Scheduler;
pub use self::settings::{Limits, Settings};
pub use self::worker::Worker;

/// Dropping the pool drops its queued work, and waits for no thread.
pub struct Pool {
    scheduler: Arc<Scheduler>,
}

/// The pool at one moment.
#[derive(Debug)]
pub struct Snapshot {
    pub counts: Counts,
    /// Threads that each rule has added to the goal.
    pub injections: BTreeMap<Reason, u64>,
}

impl Pool {
    /// Each new thread starts in `thread_main`, which sets it up and calls [`Worker::run`].
    pub fn start(
        limits: Limits,
        thread_main: impl Fn(Worker) + Send + Sync + 'static,
    ) -> std::io::Result<Self> {
        let scheduler = Arc::new(Scheduler::new(limits, Box::new(thread_main)));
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

    pub fn snapshot(&self) -> Snapshot {
        let state = self.scheduler.state.lock();
        Snapshot {
            counts: state.policy.counts(),
            injections: state.policy.journal().injections.clone(),
        }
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
