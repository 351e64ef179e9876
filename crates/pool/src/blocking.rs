//! `.Result`: a thread waits for a future whose completion itself needs a pool thread.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;

use super::queues::WorkerId;
use super::scheduler::Scheduler;
use super::worker;

/// See [`Pool::blocking_wait`](super::Pool::blocking_wait).
pub async fn wait<F: Future>(scheduler: &Arc<Scheduler>, future: F) -> F::Output {
    let Some(worker) = worker::current(scheduler) else {
        return future.await;
    };
    let relay = Arc::new(Relay {
        scheduler: scheduler.clone(),
        worker,
        delivered: AtomicBool::new(true),
        waiter: AtomicWaker::new(),
    });
    let through_pool = Waker::from(relay.clone());
    let mut future = pin!(future);
    let mut blocked = None;
    poll_fn(|context| {
        relay.waiter.register(context.waker());
        if !relay.delivered.swap(false, Ordering::Acquire) {
            return Poll::Pending;
        }
        let poll = future.as_mut().poll(&mut Context::from_waker(&through_pool));
        if poll.is_pending() {
            blocked.get_or_insert_with(|| Blocked::announce(scheduler));
        }
        poll
    })
    .await
}

/// Counts this worker as blocked for as long as it lives.
struct Blocked<'a>(&'a Arc<Scheduler>);

impl<'a> Blocked<'a> {
    fn announce(scheduler: &'a Arc<Scheduler>) -> Self {
        scheduler.update(|state, now| state.policy.blocked(now));
        Self(scheduler)
    }
}

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        self.0.update(|state, now| state.policy.unblocked(now));
    }
}

/// A wake-up that only a pool thread may deliver. One from outside, such as the backend's
/// answer, waits for a thread just as an expired `Task.Delay` does.
struct Relay {
    scheduler: Arc<Scheduler>,
    worker: WorkerId,
    delivered: AtomicBool,
    waiter: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        if worker::current(&self.scheduler).is_some() {
            self.delivered.store(true, Ordering::Release);
            self.waiter.wake();
        } else {
            let relay = self.clone();
            let again = Box::new(|| relay.wake());
            self.scheduler.update(|state, now| state.timers.insert(self.worker, now, again));
        }
    }
}
