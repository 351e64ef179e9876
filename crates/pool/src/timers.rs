//! Timers in shards. Nothing fires by itself: a due shard is queued as work, and waits for a thread.

use std::collections::BTreeMap;

use super::policy::Millis;
use super::queues::WorkerId;

pub type ShardId = usize;

struct Shard<T> {
    timers: BTreeMap<Millis, Vec<T>>,
    /// A shard is in the work queue at most once, however many of its timers are due.
    queued: bool,
}

impl<T> Shard<T> {
    fn next_due(&self) -> Option<Millis> {
        self.timers.keys().next().copied().filter(|_| !self.queued)
    }
}

pub struct Timers<T> {
    shards: Vec<Shard<T>>,
}

impl<T> Timers<T> {
    pub fn new(shards: usize) -> Self {
        let empty = |_| Shard { timers: BTreeMap::new(), queued: false };
        Self { shards: (0..shards).map(empty).collect() }
    }

    /// .NET picks the shard by the CPU that the thread is on; here each thread keeps to one.
    pub fn insert(&mut self, worker: WorkerId, due: Millis, timer: T) {
        let shard = worker % self.shards.len();
        self.shards[shard].timers.entry(due).or_default().push(timer);
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.shards.iter().filter_map(Shard::next_due).min()
    }

    /// The shards that have fallen due, which the caller must now queue.
    pub fn take_due_shards(&mut self, now: Millis) -> Vec<ShardId> {
        let mut due = Vec::new();
        for (id, shard) in self.shards.iter_mut().enumerate() {
            if shard.next_due().is_some_and(|at| at <= now) {
                shard.queued = true;
                due.push(id);
            }
        }
        due
    }

    /// A worker has reached the shard: its expired timers, oldest first.
    pub fn take_expired(
        &mut self,
        shard: ShardId,
        now: Millis,
    ) -> impl Iterator<Item = T> + use<T> {
        let shard = &mut self.shards[shard];
        shard.queued = false;
        let later = shard.timers.split_off(&(now + 1));
        std::mem::replace(&mut shard.timers, later).into_values().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_due_shard_is_queued_once_and_gathers_timers_until_a_worker_comes() {
        let mut timers = Timers::new(2);
        for (worker, due) in [(0, 10), (2, 20), (0, 50), (1, 40)] {
            timers.insert(worker, due, due);
        }
        assert!(timers.take_due_shards(9).is_empty());
        assert_eq!(timers.take_due_shards(10), [0]);
        assert!(timers.take_due_shards(20).is_empty());
        assert_eq!(timers.next_due(), Some(40));

        assert!(timers.take_expired(0, 30).eq([10, 20]));
        assert_eq!(timers.take_due_shards(50), [0, 1]);
    }
}
