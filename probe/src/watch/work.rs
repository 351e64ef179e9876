//! Adds to a thread's sample what its slot says: its route, its poll and its pool.

use starvelab_inspect::ThreadState;
use starvelab_inspect::steps::{ThreadSample, Work};

use crate::pool::Pool;
use crate::requests::Routes;
use crate::samples::{CurrentWork, Role};

pub(super) struct WorkLabels {
    pub routes: &'static Routes,
    pub pools: Vec<Pool>,
}

impl WorkLabels {
    pub fn worker(&self, thread: ThreadSample, work: &CurrentWork) -> ThreadSample {
        let route = work.route.and_then(|route| self.routes.template(route));
        // After `block_in_place` a poll may go on without its worker, so its length proves nothing.
        let is_counted = work.working || (work.route.is_some() && !work.handed_over);
        let work = Work { pool: None, route, poll: is_counted.then_some(work.polls) };
        ThreadSample { work, ..thread }
    }

    /// A thread of a registered pool says itself whether it is in a task.
    pub fn pool_thread(&self, thread: ThreadSample, work: &CurrentWork) -> ThreadSample {
        let (role, state) = match work.working {
            true => (Role::Polling, thread.state),
            false => (Role::Scheduling, ThreadState::Sleeping),
        };
        let (id, role, thread) = (work.thread, Some(role), self.worker(thread, work));
        let mut thread = ThreadSample { id, role, state, current_thread: false, ..thread };
        let pool = self.pools.iter().find(|pool| pool.id == work.pool);
        thread.work.pool = pool.map(|pool| pool.name.clone());
        thread
    }
}
