//! `cpu-throttled`: the cgroup's quota keeps running out, and this process helps to spend it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::detection::Detection;
use super::wording::{advice, time};
use crate::diagnosis::{Finding, Kind};
use crate::platform::{Quota, Throttling};

const WINDOW: Duration = Duration::from_secs(1);
const MIN_THROTTLED_PERIODS: u64 = 3;
const MIN_THROTTLED_SHARE: f64 = 0.25;
/// An idle service loses nothing when a busy neighbour in its cgroup spends the quota.
const MIN_SHARE_OF_QUOTA: f64 = 0.2;
/// A quota can be set or changed while the process runs.
const QUOTA_REFRESH: Duration = Duration::from_secs(5);

pub(super) struct Throttled {
    root: PathBuf,
    quota: Option<Quota>,
    quota_read_at: Option<Instant>,
    readings: VecDeque<Reading>,
    first_of_episode: Option<Reading>,
}

#[derive(Clone, Copy)]
struct Reading {
    at: Instant,
    process_cpu: Duration,
    throttling: Throttling,
}

impl Throttled {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            quota: None,
            quota_read_at: None,
            readings: VecDeque::new(),
            first_of_episode: None,
        }
    }

    pub fn total(&self) -> Option<Duration> {
        Some(self.readings.back()?.throttling.time)
    }

    pub fn judge(&mut self, now: Instant, process_cpu: Duration) -> Option<Detection> {
        if self.quota_read_at.is_none_or(|at| now - at >= QUOTA_REFRESH) {
            (self.quota, self.quota_read_at) = (Quota::find(&self.root), Some(now));
        }
        let first_of_episode = self.first_of_episode.take();
        self.readings.retain(|reading| now - reading.at <= WINDOW);
        let quota = self.quota.as_ref()?;
        let throttling = quota.throttling()?;
        self.readings.push_back(Reading { at: now, process_cpu, throttling });

        let old = self.readings[0];
        let periods = throttling.periods.saturating_sub(old.throttling.periods);
        let throttled =
            throttling.throttled_periods.saturating_sub(old.throttling.throttled_periods);
        let cores_used = process_cpu.saturating_sub(old.process_cpu).div_duration_f64(now - old.at);
        if throttled < MIN_THROTTLED_PERIODS
            || (throttled as f64) < MIN_THROTTLED_SHARE * periods as f64
            || cores_used < MIN_SHARE_OF_QUOTA * quota.cores
        {
            return None;
        }
        let first = *self.first_of_episode.insert(first_of_episode.unwrap_or(old));
        let lost = throttling.time.saturating_sub(first.throttling.time);
        Some(Detection {
            key: String::new(),
            since: first.at,
            stack: None,
            finding: Finding {
                kind: Kind::CpuThrottled,
                headline: format!(
                    "the CPU quota of {:.0}% of one core keeps pausing the process",
                    quota.cores * 100.0
                ),
                evidence: vec![
                    format!(
                        "The quota ran out in {throttled} of the kernel's last {periods} accounting periods."
                    ),
                    format!("The kernel counts {} of pauses, added up over all CPUs.", time(lost)),
                    format!("The process uses {:.0}% of one core.", cores_used * 100.0),
                ],
                advice: advice(Kind::CpuThrottled, None).into(),
                time_lost_ms: lost.as_millis() as u64,
                ..Finding::default()
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// One second in a cgroup made of `files`, with `throttled` of its ten periods throttled.
    fn second(files: &[(&str, &str)], stat: &str, throttled: u64, cpu_ms: u64) -> Option<Finding> {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        files.iter().for_each(|(path, text)| write(path, text));
        let write_stat = |periods: u64, throttled: u64| {
            let time = match stat.contains("cpuacct") {
                true => format!("throttled_time {}", throttled * 50_000_000),
                false => format!("throttled_usec {}", throttled * 50_000),
            };
            write(stat, &format!("nr_periods {periods}\nnr_throttled {throttled}\n{time}\n"));
        };
        let (mut rule, start) = (Throttled::new(root.path()), Instant::now());
        write_stat(500, 400);
        assert!(rule.judge(start, Duration::ZERO).is_none(), "the past is no finding");
        write_stat(510, 400 + throttled);
        rule.judge(start + WINDOW, Duration::from_millis(cpu_ms)).map(|detection| detection.finding)
    }

    const V2_STAT: &str = "sys/fs/cgroup/pod/cpu.stat";
    const V2: &[(&str, &str)] = &[
        ("proc/self/cgroup", "0::/pod/app\n"),
        ("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"),
        ("sys/fs/cgroup/pod/cpu.max", "50000 100000\n"),
    ];

    #[test]
    fn a_quota_on_a_v2_ancestor_is_found() {
        let finding = second(V2, V2_STAT, 9, 500).unwrap();
        assert_eq!((finding.kind, finding.time_lost_ms), (Kind::CpuThrottled, 450));
        assert!(finding.headline.contains("50%"), "{}", finding.headline);
    }

    #[test]
    fn a_v1_container_that_shows_the_hosts_path_is_found() {
        let files = [
            ("proc/self/cgroup", "4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ];
        let finding = second(&files, "sys/fs/cgroup/cpu,cpuacct/cpu.stat", 5, 1900).unwrap();
        assert_eq!(finding.time_lost_ms, 250);
    }

    #[test]
    fn a_rare_pause_an_idle_process_or_no_quota_is_no_finding() {
        assert_eq!(second(V2, V2_STAT, 1, 500), None);
        assert_eq!(second(V2, V2_STAT, 9, 5), None);
        assert_eq!(second(&V2[..2], V2_STAT, 9, 500), None);
    }
}
