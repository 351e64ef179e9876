//! Decides whether a worker's sleep or computation is a fault, or could be innocent.

use std::sync::Arc;
use std::time::Duration;

use super::Sample;
use super::thread::{Activity, Seen};
use crate::platform::ThreadId;
use crate::requests::Route;
use crate::stacks::{Asleep, Stack};
use crate::{Kind, Wait};

/// CPU time in one poll from which it counts as not yielding.
const LONG_POLL: Duration = Duration::from_millis(20);

/// Outside the layer polls cannot be counted, and a worker that yields stays silent for some 30 of
/// them beside parked workers, or 61 on a full runtime. So it gets this much CPU time, unless other
/// work is seen to wait for it.
const SILENCE: Duration = Duration::from_millis(500);
const SILENCE_WHEN_FULL: Duration = Duration::from_millis(1500);
const SILENCE_WHEN_OTHERS_WAIT: Duration = Duration::from_millis(250);
const OTHERS_WAIT: Duration = Duration::from_millis(130);

/// A wait for a lock that no descheduled holder explains.
const LONG_CONTENTION: Duration = Duration::from_millis(350);
/// A sleep in a call that is not meant to block, which no housekeeping of the kernel's explains.
const LONG_INCIDENTAL: Duration = Duration::from_secs(1);

/// A worker that is being withheld from other tasks.
#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub kind: Kind,
    pub thread: ThreadId,
    pub route: Option<Route>,
    /// As in its [`WorkerSample`](crate::WorkerSample).
    pub pool: String,
    /// Time asleep, or CPU time used.
    pub lasted: Duration,
    pub stack: Option<Arc<Stack>>,
    pub wait: Option<(Wait, String)>,
    /// It holds one of Tokio's workers while the parked ones wait for neither I/O nor timers.
    pub stops_io: bool,
}

/// What else is known about the moment of a sample.
pub(super) struct Doubts {
    /// Whether sleepers without a stack will get one, and so should wait for it.
    pub has_stacks: bool,
    /// Whether some worker sleeps on something other than a lock, and so may be holding one.
    pub sleeper_in_sight: bool,
    /// The process's runnable threads, counted only if something depends on it.
    pub runnable: usize,
    /// For how long sockets have been ready with no worker polling them.
    pub io_waiting: Duration,
}

impl Hold {
    /// `silent` is how long the worker that was matched with the thread has been silent.
    pub(super) fn of(
        seen: Seen,
        pool: String,
        silent: Duration,
        doubts: &Doubts,
        sample: &Sample,
    ) -> Option<Self> {
        let mut hold = Self {
            kind: Kind::WorkerBlocked,
            thread: seen.note.thread,
            route: seen.note.route,
            pool,
            lasted: seen.lasted.min(silent),
            stack: None,
            wait: None,
            stops_io: sample.io_undriven && seen.note.pool == 0,
        };
        let counts = match seen.activity {
            Activity::Asleep { detail: None, .. } => !doubts.has_stacks,
            Activity::Asleep { detail: Some(asleep), unbroken } => {
                let counts = is_fault(&asleep, unbroken, doubts, sample);
                (hold.stack, hold.wait) = (Some(asleep.stack), Some((asleep.wait, asleep.call)));
                counts
            }
            Activity::Running { cpu } if seen.note.route.is_some() || seen.note.pool != 0 => {
                (hold.kind, hold.lasted) = (Kind::WorkerBusy, cpu);
                // After a very short `block_in_place`, Tokio gives the thread its worker back.
                cpu >= if seen.note.handed_over { SILENCE_WHEN_FULL } else { LONG_POLL }
            }
            Activity::Running { cpu } => {
                let while_silent = hold.lasted.as_secs_f64() / seen.lasted.as_secs_f64().max(1e-9);
                (hold.kind, hold.lasted) = (Kind::WorkerBusy, cpu.mul_f64(while_silent));
                hold.lasted >= allowed_silence(doubts, sample)
            }
        };
        counts.then_some(hold)
    }
}

fn is_fault(asleep: &Asleep, unbroken: Duration, doubts: &Doubts, sample: &Sample) -> bool {
    if asleep.incidental {
        return unbroken >= LONG_INCIDENTAL;
    }
    if !asleep.is_contention() || doubts.sleeper_in_sight || unbroken >= LONG_CONTENTION {
        return true;
    }
    // On a crowded machine the holder of a harmless lock may just be waiting for a CPU.
    let all_get_cpu = sample.cores_used >= 0.75 * doubts.runnable as f64;
    // Waits that end between two samples count only when work queues up behind them.
    let others_wait = sample.lap.total >= OTHERS_WAIT;
    doubts.runnable == 0 || (all_get_cpu && (others_wait || !unbroken.is_zero()))
}

fn allowed_silence(doubts: &Doubts, sample: &Sample) -> Duration {
    if sample.lap.first_poll.max(doubts.io_waiting) >= OTHERS_WAIT {
        SILENCE_WHEN_OTHERS_WAIT
    } else if sample.fullness < 0.3 {
        SILENCE
    } else {
        SILENCE_WHEN_FULL
    }
}
