//! The CPU quota of the process's cgroup, v1 or v2, and how often it runs out.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) struct Quota {
    pub cores: f64,
    stat: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Throttling {
    pub periods: u64,
    pub throttled_periods: u64,
    pub time: Duration,
}

impl Quota {
    /// The tightest quota on the process's cgroup or its ancestors. `root` is `/` outside tests.
    pub fn find(root: &Path) -> Option<Self> {
        let memberships = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
        let mount = root.join("sys/fs/cgroup");
        let mut folders = Vec::new();
        for line in memberships.lines() {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            if controllers.is_empty() || controllers.split(',').any(|name| name == "cpu") {
                // In a container the path may be the host's, with the cgroup mounted at the top.
                let ancestors = Path::new(path.trim_start_matches('/')).ancestors();
                folders.extend(ancestors.map(|path| mount.join(controllers).join(path)));
            }
        }
        let quotas = folders.iter().filter_map(|folder| Self::of(folder));
        quotas.min_by(|a, b| a.cores.total_cmp(&b.cores))
    }

    fn of(folder: &Path) -> Option<Self> {
        let read = |name| fs::read_to_string(folder.join(name)).ok();
        let v1 = || Some(format!("{} {}", read("cpu.cfs_quota_us")?, read("cpu.cfs_period_us")?));
        let limit = read("cpu.max").or_else(v1)?;
        // No quota is "max" in v2 and -1 in v1, and neither parses.
        let mut numbers = limit.split_whitespace().map(|word| word.parse::<u64>().ok());
        let (quota, period) = (numbers.next()??, numbers.next()??);
        Some(Self { cores: quota as f64 / period as f64, stat: folder.join("cpu.stat") })
    }

    pub fn throttling(&self) -> Option<Throttling> {
        let stat = fs::read_to_string(&self.stat).ok()?;
        let field = |name: &str| {
            let value = stat.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            value?.parse().ok()
        };
        Some(Throttling {
            periods: field("nr_periods")?,
            throttled_periods: field("nr_throttled")?,
            time: field("throttled_usec")
                .map(Duration::from_micros)
                .or(field("throttled_time").map(Duration::from_nanos))?,
        })
    }
}
