//! Decides whether a worker's sleep or computation is a stall, or could be harmless.

use std::time::Duration;

use starvelab_inspect::Kind;
use starvelab_inspect::steps::{Contention, LONG_POLL};

use crate::samples::{ActiveThread, Activity, RuntimeSample, Stall};

/// Outside the layer, polls cannot be counted. A worker that yields properly stays stale for about
/// 30 polls while others are parked, or 61 when none is. So it may use this much CPU time before
/// it counts as busy, and less if other work is seen to wait for it.
const CPU_ALLOWANCE: Duration = Duration::from_millis(500);
const CPU_ALLOWANCE_WHEN_FULL: Duration = Duration::from_millis(1500);
const CPU_ALLOWANCE_WHEN_OTHERS_WAIT: Duration = Duration::from_millis(250);
const OTHERS_WAIT: Duration = Duration::from_millis(130);

/// What else is known about the process at the time of a sample.
pub(super) struct ProcessState {
    /// Whether stacks can be read. If so, a sleeping thread is not judged until its stack has been.
    pub has_stacks: bool,
    /// Whether some worker sleeps on something other than a lock, and so may be holding one.
    pub possible_lock_holder: bool,
    /// The process's runnable threads, counted only if something depends on it.
    pub runnable: usize,
    /// For how long sockets have been ready with no worker polling them.
    pub io_waiting: Duration,
}

/// The thread's stall, if it is one. `stale_for` is that of the worker that it was matched with.
pub(super) fn of(
    sampled: ActiveThread,
    pool: String,
    stale_for: Duration,
    process: &ProcessState,
    sample: &RuntimeSample,
) -> Option<Stall> {
    let mut stall = Stall {
        kind: Kind::WorkerBlocked,
        thread: sampled.work.thread,
        pool,
        lasted: sampled.lasted.min(stale_for),
        stops_io: sample.io_undriven && sampled.work.pool == 0,
        ..Stall::default()
    };
    let counts = match sampled.activity {
        Activity::Asleep { detail: None, .. } => !process.has_stacks,
        Activity::Asleep { detail: Some(asleep), since_last_run } => {
            let counts = contention(process, sample).is_fault(&asleep, since_last_run);
            (stall.stack, stall.wait) = (Some(asleep.stack), Some((asleep.wait, asleep.call)));
            counts
        }
        Activity::Running { cpu } if sampled.work.route.is_some() || sampled.work.pool != 0 => {
            (stall.kind, stall.lasted) = (Kind::WorkerBusy, cpu);
            // After a very short `block_in_place`, Tokio gives the thread its worker back.
            cpu >= if sampled.work.handed_over { CPU_ALLOWANCE_WHEN_FULL } else { LONG_POLL }
        }
        Activity::Running { cpu } => {
            let share_while_stale =
                stall.lasted.as_secs_f64() / sampled.lasted.as_secs_f64().max(1e-9);
            (stall.kind, stall.lasted) = (Kind::WorkerBusy, cpu.mul_f64(share_while_stale));
            stall.lasted >= cpu_allowance(process, sample)
        }
    };
    counts.then_some(stall)
}

fn contention(process: &ProcessState, sample: &RuntimeSample) -> Contention {
    Contention {
        possible_lock_holder: process.possible_lock_holder,
        runnable: process.runnable,
        cpu_share: sample.cores_used / process.runnable as f64,
        others_wait: sample.queue_delay.total >= OTHERS_WAIT,
    }
}

fn cpu_allowance(process: &ProcessState, sample: &RuntimeSample) -> Duration {
    if sample.queue_delay.first_poll.max(process.io_waiting) >= OTHERS_WAIT {
        CPU_ALLOWANCE_WHEN_OTHERS_WAIT
    } else if sample.all_unparked_share < 0.3 {
        CPU_ALLOWANCE
    } else {
        CPU_ALLOWANCE_WHEN_FULL
    }
}
