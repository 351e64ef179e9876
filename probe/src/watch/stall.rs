//! Decides whether a worker's sleep or computation is a stall, or could be harmless.

use std::time::Duration;

use crate::diagnosis::Kind;
use crate::samples::{Activity, RuntimeSample, SleepDetail, Stall, ThreadSample};

/// CPU time in one poll from which it counts as not yielding.
const LONG_POLL: Duration = Duration::from_millis(20);

/// Outside the layer, polls cannot be counted. A worker that yields properly stays stale for about
/// 30 polls while others are parked, or 61 when none is. So it may use this much CPU time before
/// it counts as busy, and less if other work is seen to wait for it.
const CPU_ALLOWANCE: Duration = Duration::from_millis(500);
const CPU_ALLOWANCE_WHEN_FULL: Duration = Duration::from_millis(1500);
const CPU_ALLOWANCE_WHEN_OTHERS_WAIT: Duration = Duration::from_millis(250);
const OTHERS_WAIT: Duration = Duration::from_millis(130);

/// A wait for a lock that is too long to be blamed on its holder waiting for a CPU.
const LONG_CONTENTION: Duration = Duration::from_millis(350);
/// A sleep in a non-blocking call that is too long to be the kernel's housekeeping.
const LONG_HOUSEKEEPING: Duration = Duration::from_secs(1);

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
    sampled: ThreadSample,
    pool: String,
    stale_for: Duration,
    process: &ProcessState,
    sample: &RuntimeSample,
) -> Option<Stall> {
    let mut stall = Stall {
        kind: Kind::WorkerBlocked,
        thread: sampled.work.thread,
        route: sampled.work.route,
        pool,
        lasted: sampled.lasted.min(stale_for),
        stack: None,
        wait: None,
        stops_io: sample.io_undriven && sampled.work.pool == 0,
    };
    let counts = match sampled.activity {
        Activity::Asleep { detail: None, .. } => !process.has_stacks,
        Activity::Asleep { detail: Some(asleep), since_last_run } => {
            let counts = is_fault(&asleep, since_last_run, process, sample);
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

fn is_fault(
    asleep: &SleepDetail,
    since_last_run: Duration,
    process: &ProcessState,
    sample: &RuntimeSample,
) -> bool {
    if asleep.in_kernel_housekeeping {
        return since_last_run >= LONG_HOUSEKEEPING;
    }
    if !asleep.is_contention() || process.possible_lock_holder || since_last_run >= LONG_CONTENTION
    {
        return true;
    }
    // On a crowded machine the holder of a harmless lock may just be waiting for a CPU.
    let all_get_cpu = sample.cores_used >= 0.75 * process.runnable as f64;
    // Waits that end between two samples count only when work queues up behind them.
    let others_wait = sample.queue_delay.total >= OTHERS_WAIT;
    process.runnable == 0 || (all_get_cpu && (others_wait || !since_last_run.is_zero()))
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
