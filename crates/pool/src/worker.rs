//! The life of one pool thread.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use async_task::Runnable;
use parking_lot::{Condvar, MutexGuard};

use super::policy::IDLE_TIMEOUT;
use super::queues::{Lane, WorkerId};
use super::scheduler::{Scheduler, State, Work};

thread_local! {
    static CURRENT: Cell<Option<(*const Scheduler, WorkerId)>> = const { Cell::new(None) };
    /// `Some` inside [`complete`], where it collects the tasks that were woken.
    static CONTINUATIONS: RefCell<Option<Vec<Runnable>>> = const { RefCell::new(None) };
}

/// Which of this pool's workers is calling, if any.
pub fn current(scheduler: &Scheduler) -> Option<WorkerId> {
    let (owner, id) = CURRENT.get()?;
    std::ptr::eq(owner, scheduler).then_some(id)
}

/// Queues a task that is new or was woken.
pub fn schedule(scheduler: &Arc<Scheduler>, task: Runnable) {
    let (lane, task) = match current(scheduler) {
        None => (Lane::Global, task),
        Some(_) if CONTINUATIONS.with_borrow(Option::is_some) => {
            return CONTINUATIONS.with_borrow_mut(|tasks| tasks.get_or_insert_default().push(task));
        }
        Some(id) => (Lane::Local(id), task),
    };
    scheduler.update(|state, _| state.push(lane, Work::Task(task)));
}

/// Delivers a result, and runs the task that awaited it as part of the same work item, as .NET
/// runs a continuation on the thread that completed its task.
pub fn complete(deliver: impl FnOnce()) {
    CONTINUATIONS.set(Some(Vec::new()));
    deliver();
    for task in CONTINUATIONS.take().unwrap_or_default() {
        task.run();
    }
}

pub fn spawn(
    scheduler: Arc<Scheduler>,
    id: WorkerId,
    thread_main: Arc<impl Fn(Worker) + Send + Sync + 'static>,
) -> std::io::Result<()> {
    let thread = std::thread::Builder::new().name("pool-worker".into());
    thread.spawn(move || {
        CURRENT.set(Some((Arc::as_ptr(&scheduler), id)));
        let worker = Worker { scheduler: &scheduler, id, wake_up: Arc::default() };
        thread_main(worker);
    })?;
    Ok(())
}

/// A new pool thread, which does nothing until it is [run](Self::run).
pub struct Worker<'a> {
    scheduler: &'a Arc<Scheduler>,
    id: WorkerId,
    wake_up: Arc<Condvar>,
}

impl Worker<'_> {
    /// Works until the thread retires. What `enter_item` returns is held while each item runs.
    pub fn run<Guard>(self, enter_item: impl Fn() -> Guard) {
        let mut state = self.scheduler.state.lock();
        loop {
            state.worker_coming = false;
            self.dispatch(&mut state, &enter_item);
            state.policy.deactivate();
            if state.stopped || !self.wait_for_work(&mut state) {
                return;
            }
        }
    }

    /// Runs items until none is left, or until more workers are active than the goal allows.
    fn dispatch<Guard>(&self, state: &mut MutexGuard<State>, enter_item: impl Fn() -> Guard) {
        state.policy.dispatched(self.scheduler.now());
        while let Some(work) = state.queues.pop(self.id) {
            let work = self.open_shard(state, work);
            // This item may block, so the next worker is called before it starts.
            self.scheduler.wake_threads(state);
            MutexGuard::unlocked(state, || {
                let _inside = enter_item();
                match work {
                    Work::Task(task) => _ = task.run(),
                    Work::Timer(fire) => complete(fire),
                    Work::Shard(_) => {}
                }
            });
            state.completed += 1;
            if !state.policy.completed(self.scheduler.now()) {
                return state.queues.hand_over(self.id);
            }
        }
        state.worker_requested = false;
    }

    /// Of a shard's expired timers, only one fires now. The rest go to the back of the global
    /// queue, behind the very work that blocks.
    fn open_shard(&self, state: &mut State, work: Work) -> Work {
        let Work::Shard(shard) = work else {
            return work;
        };
        let mut expired = state.timers.take_expired(shard, self.scheduler.now()).map(Work::Timer);
        let first = expired.next();
        expired.for_each(|timer| state.push(Lane::Global, timer));
        first.unwrap_or(work)
    }

    /// False if the thread should retire.
    fn wait_for_work(&self, state: &mut MutexGuard<State>) -> bool {
        state.idle.push(self.wake_up.clone());
        // parking_lot has no spurious wake-ups, but a call may cross with the timeout.
        if self.wake_up.wait_for(state, Duration::from_millis(IDLE_TIMEOUT)).timed_out()
            && let Some(index) =
                state.idle.iter().position(|wake_up| Arc::ptr_eq(wake_up, &self.wake_up))
        {
            state.idle.remove(index);
            state.policy.retire(self.scheduler.now());
            return false;
        }
        !state.stopped
    }
}
