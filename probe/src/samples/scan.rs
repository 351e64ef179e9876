//! All of the runtime's threads at one moment: the workers and the blocking pool.

use std::collections::HashMap;
use std::time::Duration;

use starvelab_inspect::steps::{Role, SleepDetail};

use super::ids::ThreadId;

#[derive(Default)]
pub(crate) struct ThreadScan {
    pub threads: HashMap<ThreadId, ScannedThread>,
    /// How many scans there have been.
    pub round: u64,
}

pub(crate) struct ScannedThread {
    pub cpu: Duration,
    pub runnable: bool,
    /// Where it sleeps, if that has been read since it last ran.
    pub asleep: Option<SleepDetail>,
    /// The last scan that tried to read its stack.
    pub read_in_round: u64,
}

impl ScannedThread {
    pub fn role(&self) -> Option<Role> {
        Some(self.asleep.as_ref()?.stack.role)
    }
}

impl ThreadScan {
    /// How many threads are running, or asleep in `spawn_blocking` or `block_in_place`.
    pub fn at_work(&self) -> usize {
        let at_work =
            |thread: &&ScannedThread| thread.runnable || thread.role() == Some(Role::Offloaded);
        self.threads.values().filter(at_work).count()
    }

    /// The threads asleep in `spawn_blocking` or `block_in_place`, of those whose stacks were read.
    pub fn offloaded(&self) -> impl Iterator<Item = &SleepDetail> {
        let asleep = self.threads.values().filter_map(|thread| thread.asleep.as_ref());
        asleep.filter(|asleep| asleep.stack.role == Role::Offloaded)
    }
}
