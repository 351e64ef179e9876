//! Where work waits, and the order in which workers take it.

use std::collections::{BTreeMap, VecDeque};

pub type WorkerId = usize;

#[derive(Clone, Copy)]
pub enum Lane {
    /// For work that a worker queues itself.
    Local(WorkerId),
    HighPriority,
    Global,
}

pub struct Queues<T> {
    /// Holds only the queues that have work, so a thief need not search.
    local: BTreeMap<WorkerId, VecDeque<T>>,
    high_priority: VecDeque<T>,
    global: VecDeque<T>,
}

impl<T> Default for Queues<T> {
    fn default() -> Self {
        Self { local: BTreeMap::new(), high_priority: VecDeque::new(), global: VecDeque::new() }
    }
}

impl<T> Queues<T> {
    pub fn push(&mut self, lane: Lane, item: T) {
        match lane {
            Lane::Local(worker) => self.local.entry(worker).or_default(),
            Lane::HighPriority => &mut self.high_priority,
            Lane::Global => &mut self.global,
        }
        .push_back(item);
    }

    /// The worker's own newest item, else the oldest of: high priority, global, another worker's.
    pub fn pop(&mut self, worker: WorkerId) -> Option<T> {
        self.pop_local(worker, VecDeque::pop_back)
            .or_else(|| self.high_priority.pop_front())
            .or_else(|| self.global.pop_front())
            .or_else(|| self.pop_local(*self.local.keys().next()?, VecDeque::pop_front))
    }

    /// A worker that parks leaves its work to the others.
    pub fn hand_over(&mut self, worker: WorkerId) {
        self.global.extend(self.local.remove(&worker).unwrap_or_default());
    }

    pub fn len(&self) -> usize {
        let local: usize = self.local.values().map(VecDeque::len).sum();
        local + self.high_priority.len() + self.global.len()
    }

    fn pop_local(&mut self, owner: WorkerId, end: fn(&mut VecDeque<T>) -> Option<T>) -> Option<T> {
        let queue = self.local.get_mut(&owner)?;
        let item = end(queue);
        if queue.is_empty() {
            self.local.remove(&owner);
        }
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_takes_its_own_then_urgent_then_global_then_steals() {
        let mut queues = Queues::default();
        for (lane, items) in [
            (Lane::Local(2), [7, 8]),
            (Lane::Global, [5, 6]),
            (Lane::HighPriority, [3, 4]),
            (Lane::Local(1), [2, 1]),
        ] {
            items.into_iter().for_each(|item| queues.push(lane, item));
        }
        assert_eq!(queues.len(), 8);
        assert!(std::iter::from_fn(|| queues.pop(1)).eq(1..=8));
    }

    #[test]
    fn work_handed_over_goes_behind_the_global_queue() {
        let mut queues = Queues::default();
        queues.push(Lane::Local(1), 2);
        queues.push(Lane::Global, 1);
        queues.hand_over(1);
        assert!(std::iter::from_fn(|| queues.pop(1)).eq(1..=2));
    }
}
