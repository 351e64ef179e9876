//! `cpu-throttled`: the cgroup's quota keeps running out, and this process helps to spend it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::detection::Detection;
use crate::diagnosis::Kind;
use crate::sample::Quota;
use crate::thresholds::{
    MIN_SHARE_OF_QUOTA, MIN_THROTTLED_PERIODS, MIN_THROTTLED_SHARE, THROTTLING_WINDOW,
};
use crate::wording::time;

#[derive(Default)]
pub struct Throttled {
    readings: VecDeque<Reading>,
    first_of_episode: Option<Reading>,
}

#[derive(Clone, Copy)]
struct Reading {
    at: Instant,
    process_cpu: Duration,
    quota: Quota,
}

impl Throttled {
    pub fn total(&self) -> Option<Duration> {
        Some(self.readings.back()?.quota.throttled_time)
    }

    pub fn judge(
        &mut self,
        now: Instant,
        process_cpu: Duration,
        quota: Quota,
    ) -> Option<Detection> {
        let first_of_episode = self.first_of_episode.take();
        self.readings.retain(|reading| now - reading.at <= THROTTLING_WINDOW);
        self.readings.push_back(Reading { at: now, process_cpu, quota });

        let old = self.readings[0];
        let periods = quota.periods.saturating_sub(old.quota.periods);
        let throttled = quota.throttled_periods.saturating_sub(old.quota.throttled_periods);
        let cores_used = process_cpu.saturating_sub(old.process_cpu).div_duration_f64(now - old.at);
        if throttled < MIN_THROTTLED_PERIODS
            || (throttled as f64) < MIN_THROTTLED_SHARE * periods as f64
            || cores_used < MIN_SHARE_OF_QUOTA * quota.cores
        {
            return None;
        }
        let first = *self.first_of_episode.insert(first_of_episode.unwrap_or(old));
        let lost = quota.throttled_time.saturating_sub(first.quota.throttled_time);
        let headline = format!(
            "the CPU quota of {:.0}% of one core keeps pausing the process",
            quota.cores * 100.0
        );
        let evidence = vec![
            format!(
                "The quota ran out in {throttled} of the kernel's last {periods} accounting periods."
            ),
            format!("The kernel counts {} of pauses, added up over all CPUs.", time(lost)),
            format!("The process uses {:.0}% of one core.", cores_used * 100.0),
        ];
        let mut detection = Detection::new(Kind::CpuThrottled, first.at, headline, evidence);
        detection.finding.time_lost_ms = lost.as_millis() as u64;
        Some(detection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnosis::Finding;

    /// One second under a quota of half a core, with `throttled` of its ten periods throttled.
    fn second(throttled: u64, cpu_ms: u64) -> Option<Finding> {
        let quota = |periods, throttled_periods| {
            let throttled_time = Duration::from_millis(throttled_periods * 50);
            Quota { cores: 0.5, periods, throttled_periods, throttled_time }
        };
        let (mut rule, start) = (Throttled::default(), Instant::now());
        let past = rule.judge(start, Duration::ZERO, quota(500, 400));
        assert!(past.is_none(), "the past is no finding");
        let cpu = Duration::from_millis(cpu_ms);
        Some(rule.judge(start + THROTTLING_WINDOW, cpu, quota(510, 400 + throttled))?.finding)
    }

    #[test]
    fn a_quota_that_keeps_running_out_is_a_finding() {
        let finding = second(9, 500).unwrap();
        assert_eq!((finding.kind, finding.time_lost_ms), (Kind::CpuThrottled, 450));
        assert!(finding.headline.contains("50%"), "{}", finding.headline);
    }

    #[test]
    fn a_rare_pause_or_an_idle_process_is_no_finding() {
        assert_eq!(second(1, 500), None);
        assert_eq!(second(9, 5), None);
    }
}
