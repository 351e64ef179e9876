//! Matches the threads that were sampled with the workers that Tokio says are unparked.
//!
//! A thread counts as a worker only if some worker has been stale for as long as that thread has
//! been stuck. That is what keeps `block_in_place`, `spawn_blocking` and other runtimes out.

use std::cmp::Reverse;
use std::time::Duration;

use starvelab_inspect::{WorkerSample, WorkerState};

use super::stall::{self, ProcessState};
use super::workers::Workers;
use crate::pool::Pool;
use crate::requests::Routes;
use crate::samples::{ActiveThread, Activity, CurrentWork, RuntimeSample, Stall};

/// The pool that Tokio's own workers belong to.
pub(super) const TOKIO: &str = "tokio";

pub(super) struct Context<'a> {
    pub workers: &'a Workers,
    pub current_work: &'a [CurrentWork],
    pub pools: &'a [Pool],
    pub routes: &'static Routes,
    /// The most workers that can be asleep, where stacks cannot show which threads are workers.
    pub max_sleepers: Option<usize>,
    pub process: ProcessState,
}

/// Tokio's workers, as its own metrics show them.
pub(super) fn tokio_workers(workers: &Workers) -> Vec<WorkerSample> {
    let all = workers.all.iter().enumerate();
    all.map(|(id, worker)| worker_sample(id, TOKIO, !worker.is_parked())).collect()
}

fn worker_sample(id: usize, pool: &str, running: bool) -> WorkerSample {
    WorkerSample::new(id, pool, if running { WorkerState::Running } else { WorkerState::Parked })
}

/// Fills in the sample's workers and stalls.
pub(super) fn assign(
    mut threads: Vec<ActiveThread>,
    context: &Context,
    sample: &mut RuntimeSample,
) {
    let tokio = &context.workers.all;
    sample.workers = tokio_workers(context.workers);
    for work in context.current_work {
        if let Some(pool) = context.pools.iter().find(|pool| pool.id == work.pool) {
            sample.workers.push(worker_sample(tokio.len() + work.slot, &pool.name, work.working));
        }
    }

    let mut free: Vec<usize> = (0..tokio.len()).filter(|&id| !tokio[id].is_parked()).collect();
    free.sort_by_key(|&id| tokio[id].stale_for);
    let mut sleepers_left = context.max_sleepers.unwrap_or(usize::MAX);
    // The threads with the strongest evidence are matched first.
    threads.sort_by_key(|sampled| match sampled.activity {
        Activity::Asleep { since_last_run, .. } => {
            (0, sampled.work.route.is_none(), Reverse(since_last_run))
        }
        Activity::Running { cpu } if sampled.work.handed_over => (2, false, Reverse(cpu)),
        Activity::Running { cpu } => (1, sampled.work.route.is_none(), Reverse(cpu)),
    });

    for sampled in threads {
        let (id, stale_for) = if sampled.work.pool != 0 {
            (tokio.len() + sampled.work.slot, sampled.lasted)
        } else {
            let stale_at_least = |time| free.iter().position(|&id| tokio[id].stale_for >= time);
            let choice = match sampled.activity {
                Activity::Asleep { .. } if sleepers_left == 0 => None,
                Activity::Asleep { since_last_run, .. } => {
                    sleepers_left -= 1;
                    let least = if context.max_sleepers.is_some() {
                        Duration::from_nanos(1)
                    } else {
                        Duration::ZERO
                    };
                    stale_at_least(sampled.lasted.max(least))
                        .or(stale_at_least(since_last_run.max(least)))
                }
                Activity::Running { .. } if sampled.work.route.is_some() => {
                    stale_at_least(sampled.lasted)
                }
                Activity::Running { .. } => free.len().checked_sub(1),
            };
            let Some(id) = choice.map(|index| free.remove(index)) else {
                continue;
            };
            (id, tokio[id].stale_for)
        };
        let Some(worker) = sample.workers.iter_mut().find(|worker| worker.id == id) else {
            continue;
        };
        let route = sampled.work.route.and_then(|route| context.routes.template(route));
        worker.route = route.map(str::to_owned);
        if matches!(sampled.activity, Activity::Asleep { .. }) {
            worker.state = WorkerState::Blocked;
        }
        let pool = worker.pool.clone();
        let stall = stall::of(sampled, pool, stale_for, &context.process, sample);
        sample.stalls.extend(stall.map(|stall| Stall { route, ..stall }));
    }
}
