//! Correct code also sleeps inside a task, briefly: for a lock, or in the kernel.

use std::time::Duration;

use crate::stack::SleepDetail;
use crate::thresholds::{FAIR_CPU_SHARE, LONG_CONTENTION, LONG_HOUSEKEEPING, STANDING_QUEUE_SHARE};

/// What the other threads do while a worker sleeps.
pub(super) struct Contention {
    /// Some worker sleeps on something other than a lock, and so may be holding one.
    pub possible_lock_holder: bool,
    /// How many threads are on a CPU or waiting for one.
    pub runnable: usize,
    /// The share of the CPU time that they are ready for which they get.
    pub cpu_share: f64,
    /// Other work waits for a worker.
    pub others_wait: bool,
    /// The share of recent time in which some worker waited for a lock.
    pub queue_share: f64,
}

impl Contention {
    pub fn is_fault(&self, asleep: &SleepDetail, since_last_run: Duration) -> bool {
        if asleep.in_kernel_housekeeping {
            return since_last_run >= LONG_HOUSEKEEPING;
        }
        if !asleep.is_contention()
            || self.possible_lock_holder
            || since_last_run >= LONG_CONTENTION
            || self.queue_share >= STANDING_QUEUE_SHARE
        {
            return true;
        }
        // On a crowded machine the holder of a harmless lock may just be waiting for a CPU. And
        // waits that end between two samples count only when work queues up behind them.
        self.runnable == 0
            || (self.cpu_share >= FAIR_CPU_SHARE && (self.others_wait || !since_last_run.is_zero()))
    }
}
