//! Matches the threads that were seen with the workers that Tokio says are unparked.
//!
//! A thread holds a worker only if some worker has been silent for as long as that thread has
//! been stuck. That is what keeps `block_in_place`, `spawn_blocking` and other runtimes out.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Lap;
use super::thread::{Activity, Seen};
use super::workers::Workers;
use crate::platform::ThreadId;
use crate::requests::{Route, Routes};
use crate::slots::Note;
use crate::stacks::Stack;
use crate::{Kind, Pool, Wait, WorkerSample, WorkerState};

/// CPU time in one poll from which it counts as not yielding.
const LONG_POLL: Duration = Duration::from_millis(20);
/// Outside the layer polls cannot be counted, and a worker that yields can stay silent for some
/// 30 of them on an idle runtime, or 61 on a full one.
const LONG_SILENCE: Duration = Duration::from_millis(400);
const LONG_SILENCE_WHEN_FULL: Duration = Duration::from_millis(1500);
/// A wait for a lock that no descheduled holder explains.
const LONG_CONTENTION: Duration = Duration::from_millis(350);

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

/// A worker that is being withheld from other tasks.
#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub kind: Kind,
    pub thread: ThreadId,
    pub route: Option<Route>,
    /// Time asleep, or CPU time used.
    pub lasted: Duration,
    pub stack: Option<Arc<Stack>>,
    pub wait: Option<(Wait, String)>,
}

pub(super) struct Context<'a> {
    pub workers: &'a Workers,
    pub notes: &'a [Note],
    pub pools: &'a [Pool],
    pub routes: &'a Routes,
    /// Whether sleepers without a stack will get one, and so should wait for it.
    pub has_stacks: bool,
    /// How many sleepers there can be, where their stacks do not prove it.
    pub max_sleepers: Option<usize>,
    /// The process's runnable threads, counted only if something depends on it.
    pub runnable: usize,
}

/// Tokio's workers, by its own account.
pub(super) fn lanes(workers: &Workers) -> Vec<WorkerSample> {
    let lanes = workers.all.iter().enumerate();
    lanes
        .map(|(id, worker)| lane(id, "tokio", !worker.is_parked()))
        .collect()
}

fn lane(id: usize, pool: &str, running: bool) -> WorkerSample {
    WorkerSample {
        id,
        pool: pool.to_owned(),
        state: if running {
            WorkerState::Running
        } else {
            WorkerState::Parked
        },
        route: None,
    }
}

/// Fills in the sample's workers and holds.
pub(super) fn assign(mut seen: Vec<Seen>, context: &Context, sample: &mut Sample) {
    let tokio = &context.workers.all;
    sample.workers = lanes(context.workers);
    for note in context.notes {
        if let Some(pool) = context.pools.iter().find(|pool| pool.id == note.pool) {
            sample
                .workers
                .push(lane(tokio.len() + note.slot, &pool.name, note.working));
        }
    }

    let mut free: Vec<usize> = (0..tokio.len())
        .filter(|&id| !tokio[id].is_parked())
        .collect();
    free.sort_by_key(|&id| tokio[id].silent);
    let mut sleepers_left = context.max_sleepers.unwrap_or(usize::MAX);
    let sleeper_in_sight = seen
        .iter()
        .any(|seen| wait_of(seen).is_some_and(|wait| !is_contention(wait)));
    // The best evidence chooses first.
    seen.sort_by_key(|seen| match seen.activity {
        Activity::Asleep { unbroken, .. } => (0, seen.note.route.is_none(), Reverse(unbroken)),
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
        lane.route = seen
            .note
            .route
            .and_then(|route| context.routes.template(route))
            .map(str::to_owned);
        if matches!(seen.activity, Activity::Asleep { .. }) {
            lane.state = WorkerState::Blocked;
        }
        let hold = hold(seen, silent, sleeper_in_sight, context, sample);
        sample.holds.extend(hold);
    }
}

fn hold(
    seen: Seen,
    silent: Duration,
    sleeper_in_sight: bool,
    context: &Context,
    sample: &Sample,
) -> Option<Hold> {
    let contended = wait_of(&seen).is_some_and(is_contention);
    let mut hold = Hold {
        kind: Kind::WorkerBlocked,
        thread: seen.note.thread,
        route: seen.note.route,
        lasted: seen.lasted.min(silent),
        stack: None,
        wait: None,
    };
    let counts = match seen.activity {
        Activity::Asleep { detail: None, .. } => !context.has_stacks,
        Activity::Asleep {
            detail: Some(asleep),
            unbroken,
        } => {
            (hold.stack, hold.wait) = (Some(asleep.stack), Some((asleep.wait, asleep.call)));
            // On a crowded machine the holder of a harmless lock may just be waiting for a CPU.
            let holder_runs =
                sample.cores_used >= 0.75 * context.runnable as f64 && !unbroken.is_zero();
            !contended
                || sleeper_in_sight
                || context.runnable == 0
                || holder_runs
                || unbroken >= LONG_CONTENTION
        }
        Activity::Running { cpu } if seen.note.route.is_some() || seen.note.pool != 0 => {
            (hold.kind, hold.lasted) = (Kind::WorkerBusy, cpu);
            cpu >= LONG_POLL
        }
        Activity::Running { cpu } => {
            let while_silent = hold.lasted.as_secs_f64() / seen.lasted.as_secs_f64().max(1e-9);
            (hold.kind, hold.lasted) = (Kind::WorkerBusy, cpu.mul_f64(while_silent));
            let unambiguous = sample.fullness < 0.3 || sample.lap.first_poll >= LONG_SILENCE / 3;
            hold.lasted
                >= if unambiguous {
                    LONG_SILENCE
                } else {
                    LONG_SILENCE_WHEN_FULL
                }
        }
    };
    counts.then_some(hold)
}

pub(super) fn wait_of(seen: &Seen) -> Option<Wait> {
    match &seen.activity {
        Activity::Asleep { detail, .. } => Some(detail.as_ref()?.wait),
        Activity::Running { .. } => None,
    }
}

/// Whether the wait is for something that correct code holds briefly: a lock, or the kernel's.
pub(super) fn is_contention(wait: Wait) -> bool {
    matches!(wait, Wait::Lock | Wait::Other)
}
