//! tokio-metrics' figures as evidence: what a finding about workers does to requests.

use std::collections::VecDeque;

use starvelab_inspect::wording::{count, time};
use tokio_metrics::TaskMetrics;

const KEPT: usize = 5;

/// The latest totals, oldest first.
#[derive(Default)]
pub(super) struct RecentTaskMetrics(VecDeque<TaskMetrics>);

impl RecentTaskMetrics {
    pub fn record(&mut self, totals: TaskMetrics) {
        self.0.drain(..self.0.len().saturating_sub(KEPT - 1));
        self.0.push_back(totals);
    }

    /// `None` if no poll has ended of late, as in a full hang.
    pub fn evidence(&self, live_tasks: usize) -> Option<String> {
        let (old, new) = self.0.front().zip(self.0.back())?;
        let polls = Some(new.total_poll_count - old.total_poll_count).filter(|&polls| polls > 0)?;
        let slow = new.total_slow_poll_count - old.total_slow_poll_count;
        let woken = new.total_scheduled_count - old.total_scheduled_count;
        let waited = new.total_scheduled_duration - old.total_scheduled_duration;
        let delay = waited.checked_div(woken as u32).map(|mean| {
            format!(", and a woken request waited {} for a worker on average", time(mean))
        });
        Some(format!(
            "By tokio-metrics, {slow} of the last {} of requests took 50 µs or more{}. Live tasks: {live_tasks}.",
            count(polls as usize, "poll"),
            delay.unwrap_or_default(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_recent_polls_are_evidence() {
        let mut recent = RecentTaskMetrics::default();
        let mut totals = TaskMetrics::default();
        recent.record(totals);
        (totals.total_poll_count, totals.total_slow_poll_count) = (10, 4);
        (totals.total_scheduled_count, totals.total_scheduled_duration) =
            (5, Duration::from_secs(1));
        recent.record(totals);
        let evidence = recent.evidence(7).unwrap();
        assert!(evidence.contains("4 of the last 10 polls") && evidence.contains("waited 200 ms"));
        (0..KEPT).for_each(|_| recent.record(totals));
        assert_eq!(recent.evidence(7), None);
    }
}
