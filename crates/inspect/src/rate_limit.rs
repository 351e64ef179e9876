use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use crate::sys;

/// The time between samples varies in this range, so as not to fall in step with a periodic task.
const GAP_MICROS: std::ops::Range<u64> = 14_000..26_000;
/// Costlier work is put off no further, or its result would grow too old.
const MAX_COST: Duration = Duration::from_millis(10);

pub fn jittered_gap() -> Duration {
    let spread = RandomState::new().hash_one(()) % (GAP_MICROS.end - GAP_MICROS.start);
    Duration::from_micros(GAP_MICROS.start + spread)
}

/// The CPU time that the calling thread has used.
pub(crate) fn own_cpu_time() -> Duration {
    sys::cpu_time(0).unwrap_or_default()
}

/// Spaces out costly work so that it takes a bounded share of one core.
#[derive(Default)]
pub struct RateLimit {
    ran_at: Option<Instant>,
    /// Of the last two runs. The lower one counts, as reading new debug data is slow only once.
    costs: [Duration; 2],
}

impl RateLimit {
    /// Runs `work` if `gap` has passed since it last ran, and `ratio` times what it then cost.
    pub fn run<T>(&mut self, gap: Duration, ratio: u32, work: impl FnOnce() -> T) -> Option<T> {
        let cost = self.costs[0].min(self.costs[1]).min(MAX_COST);
        if self.ran_at.is_some_and(|at| at.elapsed() < gap.max(cost * ratio)) {
            return None;
        }
        let before = own_cpu_time();
        let result = work();
        self.costs = [self.costs[1], own_cpu_time().saturating_sub(before)];
        self.ran_at = Some(Instant::now());
        Some(result)
    }
}
