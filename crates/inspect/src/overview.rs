//! What the threads are doing, whether or not it is a fault.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::diagnosis::{Frame, Wait, WorkerSample};
use crate::sample::{ThreadSample, ThreadState};

/// All threads, as they were when last read.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// The largest group first.
    pub threads: Vec<ThreadGroup>,
    /// Where threads in `spawn_blocking` or `block_in_place` sleep, the commonest line first.
    pub pool_lines: Vec<PoolLine>,
    /// The mean since the first sample.
    pub cores_used: f64,
    /// The mean number of threads that were ready to run, but had no core.
    pub cores_waited_for: Option<f64>,
}

/// Threads with the same name that do the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadGroup {
    /// Without digits.
    pub name: String,
    /// Their state.
    pub state: ThreadState,
    /// The system call that they sleep in, such as `read on pipe:[12]`.
    pub call: Option<String>,
    /// How many there are.
    pub threads: usize,
}

/// A line at which threads of the blocking pool sleep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolLine {
    /// How many do.
    pub threads: usize,
    /// What they sleep on.
    pub waits_on: Wait,
    /// The innermost frame of the service's own code.
    pub frame: Option<Frame>,
}

/// Each pool's name and its number of workers, the largest first.
pub fn workers_by_pool(workers: &[WorkerSample]) -> Vec<(&str, usize)> {
    let mut pools = BTreeMap::<_, usize>::new();
    workers.iter().for_each(|worker| *pools.entry(worker.pool.as_str()).or_default() += 1);
    let mut pools = Vec::from_iter(pools);
    pools.sort_by_key(|(_, workers)| Reverse(*workers));
    pools
}

pub(crate) fn groups<'a>(threads: impl Iterator<Item = &'a ThreadSample>) -> Vec<ThreadGroup> {
    let mut counts = BTreeMap::<_, usize>::new();
    for thread in threads {
        // Each thread has a socket of its own, and they are still one group.
        let call = thread.asleep.as_ref().and_then(|asleep| asleep.call.split(":[").next());
        *counts.entry((&*thread.name, thread.state, call)).or_default() += 1;
    }
    let group = |((name, state, call), threads): ((&str, _, Option<&str>), _)| ThreadGroup {
        name: name.into(),
        state,
        call: call.map(str::to_owned),
        threads,
    };
    let mut groups: Vec<_> = counts.into_iter().map(group).collect();
    groups.sort_by_key(|group| Reverse(group.threads));
    groups
}

pub(crate) fn pool_lines<'a>(
    threads: impl Iterator<Item = &'a ThreadSample>,
    point_at: Option<fn(&Frame) -> bool>,
) -> Vec<PoolLine> {
    let mut lines = BTreeMap::new();
    for asleep in threads.filter_map(ThreadSample::offloaded) {
        let wanted =
            |frame: &&Frame| frame.file.is_some() && point_at.is_some_and(|wanted| wanted(frame));
        let frame = asleep.stack.frames.iter().find(wanted).or(asleep.stack.innermost_own_frame());
        let line = lines.entry((frame.map(Frame::place), asleep.wait as u8)).or_insert_with(|| {
            PoolLine { threads: 0, waits_on: asleep.wait, frame: frame.cloned() }
        });
        line.threads += 1;
    }
    let mut lines: Vec<_> = lines.into_values().collect();
    lines.sort_by_key(|line| Reverse(line.threads));
    lines
}
