//! One thread at one moment.

use std::time::Duration;

use starvelab_inspect::steps::SleepDetail;

use super::ids::{RouteId, ThreadId};

/// What a thread says that it is working on: a copy of its slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CurrentWork {
    pub slot: usize,
    pub thread: ThreadId,
    pub route: Option<RouteId>,
    /// The id of the registered pool that the thread belongs to, or 0.
    pub pool: u32,
    /// It is inside a work item of that pool.
    pub working: bool,
    /// The poll for `route` has given up its Tokio worker with `block_in_place`, or never had one.
    pub handed_over: bool,
    /// Counts polls and work items: while it does not change, the thread is in the same one.
    pub polls: u64,
}

/// A thread that is not parked, and so may be stalling a worker.
#[derive(Clone, Debug)]
pub(crate) struct ActiveThread {
    pub work: CurrentWork,
    /// For how long it has had this activity, in the same poll as far as the layer knows.
    pub lasted: Duration,
    pub activity: Activity,
}

impl ActiveThread {
    pub fn asleep(&self) -> Option<&SleepDetail> {
        match &self.activity {
            Activity::Asleep { detail, .. } => detail.as_ref(),
            Activity::Running { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Activity {
    /// On a CPU or waiting for one. It has used `cpu` since the activity began.
    Running { cpu: Duration },
    Asleep {
        since_last_run: Duration,
        /// `None` where stacks cannot be read, and until this thread's has been read.
        detail: Option<SleepDetail>,
    },
}
