//! Matches the threads that were seen with the workers that Tokio says are unparked.
//!
//! A thread holds a worker only if some worker has been silent for as long as that thread has
//! been stuck. That is what keeps `block_in_place`, `spawn_blocking` and other runtimes out.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::Lap;
use super::hold::{Doubts, Hold};
use super::thread::{Activity, Seen};
use super::workers::Workers;
use crate::requests::Routes;
use crate::slots::Note;
use crate::{Pool, WorkerSample, WorkerState};

/// The pool that Tokio's own workers belong to.
pub(super) const TOKIO: &str = "tokio";

/// One look at the runtime.
pub(crate) struct Sample {
    pub at: Instant,
    /// The time that this sample stands for.
    pub weight: Duration,
    pub workers: Vec<WorkerSample>,
    pub holds: Vec<Hold>,
    /// Workers are parked, yet none of them waits for I/O or timers.
    pub io_undriven: bool,
    /// The recent share of samples in which no worker was parked.
    pub fullness: f64,
    pub lap: Lap,
    pub cores_used: f64,
}

pub(super) struct Context<'a> {
    pub workers: &'a Workers,
    pub notes: &'a [Note],
    pub pools: &'a [Pool],
    pub routes: &'a Routes,
    /// How many sleepers there can be, where their stacks do not prove it.
    pub max_sleepers: Option<usize>,
    pub doubts: Doubts,
}

/// Tokio's workers, by its own account.
pub(super) fn lanes(workers: &Workers) -> Vec<WorkerSample> {
    let lanes = workers.all.iter().enumerate();
    lanes.map(|(id, worker)| lane(id, TOKIO, !worker.is_parked())).collect()
}

fn lane(id: usize, pool: &str, running: bool) -> WorkerSample {
    WorkerSample {
        id,
        pool: pool.to_owned(),
        state: if running { WorkerState::Running } else { WorkerState::Parked },
        route: None,
    }
}

/// Fills in the sample's workers and holds.
pub(super) fn assign(mut seen: Vec<Seen>, context: &Context, sample: &mut Sample) {
    let tokio = &context.workers.all;
    sample.workers = lanes(context.workers);
    for note in context.notes {
        if let Some(pool) = context.pools.iter().find(|pool| pool.id == note.pool) {
            sample.workers.push(lane(tokio.len() + note.slot, &pool.name, note.working));
        }
    }

    let mut free: Vec<usize> = (0..tokio.len()).filter(|&id| !tokio[id].is_parked()).collect();
    free.sort_by_key(|&id| tokio[id].silent);
    let mut sleepers_left = context.max_sleepers.unwrap_or(usize::MAX);
    // The best evidence chooses first.
    seen.sort_by_key(|seen| match seen.activity {
        Activity::Asleep { unbroken, .. } => (0, seen.note.route.is_none(), Reverse(unbroken)),
        Activity::Running { cpu } if seen.note.handed_over => (2, false, Reverse(cpu)),
        Activity::Running { cpu } => (1, seen.note.route.is_none(), Reverse(cpu)),
    });

    for seen in seen {
        let (id, silent) = if seen.note.pool != 0 {
            (tokio.len() + seen.note.slot, seen.lasted)
        } else {
            let silent_for = |time| free.iter().position(|&id| tokio[id].silent >= time);
            let choice = match seen.activity {
                Activity::Asleep { .. } if sleepers_left == 0 => None,
                Activity::Asleep { unbroken, .. } => {
                    sleepers_left -= 1;
                    let least = if context.max_sleepers.is_some() {
                        Duration::from_nanos(1)
                    } else {
                        Duration::ZERO
                    };
                    silent_for(seen.lasted.max(least)).or(silent_for(unbroken.max(least)))
                }
                Activity::Running { .. } if seen.note.route.is_some() => silent_for(seen.lasted),
                Activity::Running { .. } => free.len().checked_sub(1),
            };
            let Some(id) = choice.map(|index| free.remove(index)) else {
                continue;
            };
            (id, tokio[id].silent)
        };
        let Some(lane) = sample.workers.iter_mut().find(|lane| lane.id == id) else {
            continue;
        };
        lane.route =
            seen.note.route.and_then(|route| context.routes.template(route)).map(str::to_owned);
        if matches!(seen.activity, Activity::Asleep { .. }) {
            lane.state = WorkerState::Blocked;
        }
        let pool = lane.pool.clone();
        let hold = Hold::of(seen, pool, silent, &context.doubts, sample);
        sample.holds.extend(hold);
    }
}
