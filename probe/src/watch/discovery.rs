//! Looks over all of the runtime's threads, which is too costly to do in every sample.

use std::collections::HashMap;
use std::time::Duration;

use crate::platform::{self, ThreadId};
use crate::stacks::{Asleep, Reader, Role, SleepFile};

/// Stacks read in one census. The next one starts with the threads that this one left out.
const MAX_STACKS: usize = 48;

/// The runtime's threads, workers and blocking pool alike.
#[derive(Default)]
pub(crate) struct Census {
    pub threads: HashMap<ThreadId, Counted>,
    round: u64,
}

pub(crate) struct Counted {
    pub cpu: Duration,
    pub runnable: bool,
    /// Where it sleeps, if that has been read since it last ran.
    pub asleep: Option<Asleep>,
    read_in_round: u64,
}

impl Counted {
    pub fn role(&self) -> Option<Role> {
        Some(self.asleep.as_ref()?.stack.role)
    }
}

impl Census {
    /// Counts the threads named like `family`, or all but the caller while that is unknown.
    pub(super) fn update(&mut self, family: Option<&str>, mut reader: Option<&mut Reader>) {
        self.round += 1;
        let me = platform::thread_id();
        let mut before = std::mem::take(&mut self.threads);
        let count = |thread| {
            let status = platform::thread_status(thread)?;
            let cpu = platform::cpu_time(thread)?;
            let before = before.remove(&thread);
            let counted = Counted {
                cpu,
                runnable: status.runnable,
                read_in_round: before.as_ref().map_or(0, |before| before.read_in_round),
                asleep: before.filter(|before| before.cpu == cpu).and_then(|before| before.asleep),
            };
            (thread != me && family.is_none_or(|family| family == status.family))
                .then_some((thread, counted))
        };
        self.threads = platform::threads().into_iter().filter_map(count).collect();

        let mut unread: Vec<_> = self
            .threads
            .iter_mut()
            .filter(|(_, counted)| !counted.runnable && counted.asleep.is_none())
            .collect();
        unread.sort_by_key(|(thread, counted)| (counted.read_in_round, **thread));
        for (&thread, counted) in unread.into_iter().take(MAX_STACKS) {
            counted.read_in_round = self.round;
            counted.asleep = reader.as_mut().and_then(|reader| {
                let file = SleepFile::open(thread)?;
                reader.asleep(&file, file.read()?)
            });
        }
    }

    /// How many threads are running, or asleep in `spawn_blocking` or `block_in_place`.
    pub fn at_work(&self) -> usize {
        let at_work =
            |counted: &&Counted| counted.runnable || counted.role() == Some(Role::Offloaded);
        self.threads.values().filter(at_work).count()
    }

    /// The threads asleep in `spawn_blocking` or `block_in_place`, of those whose stacks were read.
    pub fn offloaded(&self) -> impl Iterator<Item = &Asleep> {
        let asleep = self.threads.values().filter_map(|counted| counted.asleep.as_ref());
        asleep.filter(|asleep| asleep.stack.role == Role::Offloaded)
    }
}
