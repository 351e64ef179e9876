use std::time::{Duration, Instant};

use crate::platform;

/// Spaces out costly work so that it takes a bounded share of one core.
#[derive(Default)]
pub(crate) struct RateLimit {
    last: Option<(Instant, Duration)>,
}

impl RateLimit {
    /// Runs `work` if `gap` has passed since it last ran, and `ratio` times what it then cost.
    pub fn run<T>(&mut self, gap: Duration, ratio: u32, work: impl FnOnce() -> T) -> Option<T> {
        if self.last.is_some_and(|(at, cost)| at.elapsed() < gap.max(cost * ratio)) {
            return None;
        }
        let cpu_time = || platform::cpu_time(platform::thread_id()).unwrap_or_default();
        let before = cpu_time();
        let result = work();
        // Reading debug data for the first time is slow, and says nothing about the next run.
        let cost = cpu_time().saturating_sub(before).min(Duration::from_millis(10));
        self.last = Some((Instant::now(), cost));
        Some(result)
    }
}
