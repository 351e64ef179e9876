//! Tokio's counters as more evidence, for the runtime that the probe was started in.

use std::cmp::Reverse;
use std::time::Duration;

use starvelab_inspect::steps::{ClassifiedSample, TOKIO};
use starvelab_inspect::{WorkerSample, WorkerState};

use super::thresholds::{
    CPU_ALLOWANCE, CPU_ALLOWANCE_WHEN_FULL, CPU_ALLOWANCE_WHEN_OTHERS_WAIT, MOSTLY_FREE_SHARE,
    OTHERS_WAIT,
};
use crate::samples::{Role, RuntimeSample, Stall};

/// A stall that its stack does not prove needs a worker that has been stale for as long. That keeps
/// `block_in_place` out, and shows that a computation outside the layer does not yield.
pub(crate) fn check_against_counters(
    sample: &mut ClassifiedSample,
    runtime: &RuntimeSample,
    has_exact_stacks: bool,
) {
    let mut stale = runtime.stale_for.clone();
    sample.stalls.sort_by_key(|stall| (stall.may_yield, stall.kind, Reverse(stall.seen_for)));
    sample.stalls.retain_mut(|stall| {
        if stall.pool != TOKIO {
            return true;
        }
        if stall.may_yield {
            return stale.pop().is_some_and(|stale_for| does_not_yield(stall, stale_for, runtime));
        }
        let is_proven = has_exact_stacks && stall.stack.iter().any(|it| it.role == Role::Polling);
        let least = stall.seen_for.max(Duration::from_nanos((!is_proven).into()));
        let worker = stale.iter().position(|&stale_for| stale_for >= least);
        worker.map(|index| stale.remove(index)).is_some() || is_proven
    });
}

fn does_not_yield(stall: &mut Stall, stale_for: Duration, runtime: &RuntimeSample) -> bool {
    let allowance = if runtime.queue_delay.first_poll >= OTHERS_WAIT {
        CPU_ALLOWANCE_WHEN_OTHERS_WAIT
    } else if runtime.all_unparked_share < MOSTLY_FREE_SHARE {
        CPU_ALLOWANCE
    } else {
        CPU_ALLOWANCE_WHEN_FULL
    };
    let share_while_stale = stale_for.div_duration_f64(stall.seen_for).min(1.0);
    (stall.lasted, stall.may_yield) = (stall.lasted.mul_f64(share_while_stale), false);
    stall.lasted >= allowance
}

/// Adds the workers that Tokio counts, but whose threads are not known. A thread that runs shows no
/// stack, so it may be unknown. But in a full blocking pool, a worker that `block_in_place` has
/// handed over has no thread at all, and is blocked until one is free.
pub(crate) fn add_unseen_workers(
    workers: &mut Vec<WorkerSample>,
    runtime: &RuntimeSample,
    pool_is_full: bool,
) {
    let seen = workers.iter().filter(|worker| worker.pool == TOKIO);
    let missing = runtime.workers.saturating_sub(seen.clone().count());
    let active = seen.filter(|worker| worker.state != WorkerState::Parked).count();
    let unparked = runtime.stale_for.len().saturating_sub(active);
    let stalled = runtime.count_stale(Duration::ZERO).saturating_sub(active);
    let free = (0..).filter(|&id| workers.iter().all(|worker| worker.id != id));
    let unseen = |(index, id)| {
        let state = match index {
            _ if pool_is_full && index < stalled => WorkerState::Blocked,
            _ if index < unparked => WorkerState::Running,
            _ => WorkerState::Parked,
        };
        WorkerSample::new(id, TOKIO, state)
    };
    let unseen: Vec<_> = free.take(missing).enumerate().map(unseen).collect();
    workers.extend(unseen);
    workers.sort_by_key(|worker| worker.id);
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use starvelab_inspect::Kind;

    use super::*;

    /// How many of `count` computations of 600 ms remain, with workers that are so long stale.
    fn remaining(count: usize, may_yield: bool, stale_ms: &[u64]) -> usize {
        let time = Duration::from_millis(600);
        let (kind, pool) = (Kind::WorkerBusy, TOKIO.into());
        let stall =
            Stall { kind, pool, lasted: time, seen_for: time, may_yield, ..Stall::default() };
        let mut sample = ClassifiedSample::empty(Instant::now(), Duration::ZERO);
        sample.stalls = vec![stall; count];
        let stale_for = stale_ms.iter().copied().map(Duration::from_millis).collect();
        check_against_counters(
            &mut sample,
            &RuntimeSample { stale_for, ..Default::default() },
            true,
        );
        assert!(sample.stalls.iter().all(|stall| !stall.may_yield));
        sample.stalls.len()
    }

    #[test]
    fn each_computation_needs_a_stale_worker_of_its_own() {
        for may_yield in [false, true] {
            assert_eq!(remaining(1, may_yield, &[]), 0, "it is in block_in_place");
            assert_eq!(remaining(1, may_yield, &[300]), 0, "its worker has published since");
            assert_eq!(remaining(2, may_yield, &[0, 600]), 1);
            assert_eq!(remaining(2, may_yield, &[600, 900]), 2);
        }
    }

    #[test]
    fn the_count_of_workers_is_tokios() {
        let mut workers = vec![WorkerSample::new(1, TOKIO, WorkerState::Blocked)];
        let stale_for = vec![Duration::ZERO; 2];
        add_unseen_workers(
            &mut workers,
            &RuntimeSample { workers: 3, stale_for, ..Default::default() },
            false,
        );
        let states: Vec<_> = workers.iter().map(|worker| worker.state).collect();
        assert_eq!(states, [WorkerState::Running, WorkerState::Blocked, WorkerState::Parked]);
    }
}
