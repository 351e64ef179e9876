//! The CPU quota of a process's cgroup, v1 or v2, and how often it runs out.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::files::Process;
use crate::sample::Quota;

/// A quota can be set or changed while the process runs.
const REFRESH: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct QuotaReader {
    /// The number of cores, and the cgroup's folder.
    tightest: Option<(f64, PathBuf)>,
    searched: Option<Instant>,
}

impl QuotaReader {
    pub fn read(&mut self, process: Process) -> Option<Quota> {
        if self.searched.is_none_or(|at| at.elapsed() >= REFRESH) {
            self.searched = Some(Instant::now());
            let memberships = read(&process.path("cgroup")).unwrap_or_default();
            let its_root = if process == Process::Own { "/".into() } else { process.path("root") };
            self.tightest = tightest(&memberships, &its_root, Path::new("/"));
        }
        let (cores, folder) = self.tightest.as_ref()?;
        totals(*cores, &read(&folder.join("cpu.stat"))?)
    }
}

/// Anything may lie at these paths in another container.
fn read(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    std::io::read_to_string(fs::File::open(path).ok()?.take(1 << 16)).ok()
}

/// The tightest quota on the process's cgroup or its ancestors, as either file system shows them.
fn tightest(memberships: &str, its_root: &Path, our_root: &Path) -> Option<(f64, PathBuf)> {
    let mut folders = Vec::new();
    for line in memberships.lines() {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        if controllers.is_empty() || controllers.split(',').any(|name| name == "cpu") {
            let mount = |root: &Path| root.join("sys/fs/cgroup").join(controllers);
            // A container has its own cgroup mounted at the top, whatever the path says.
            folders.push(mount(its_root));
            let ancestors = Path::new(path.trim_start_matches('/')).ancestors();
            let below_top =
                ancestors.filter(|path| !path.as_os_str().is_empty() && !path.starts_with(".."));
            folders.extend(below_top.map(|path| mount(our_root).join(path)));
        }
    }
    let quotas = folders.into_iter().filter_map(|folder| Some((cores(&folder)?, folder)));
    quotas.min_by(|a, b| a.0.total_cmp(&b.0))
}

fn cores(folder: &Path) -> Option<f64> {
    let read = |name| read(&folder.join(name));
    let v1 = || Some(format!("{} {}", read("cpu.cfs_quota_us")?, read("cpu.cfs_period_us")?));
    let limit = read("cpu.max").or_else(v1)?;
    // No quota is "max" in v2 and -1 in v1, and neither parses.
    let mut numbers = limit.split_whitespace().map(|word| word.parse::<u64>().ok());
    Some(numbers.next()?? as f64 / numbers.next()?? as f64)
}

fn totals(cores: f64, stat: &str) -> Option<Quota> {
    let field = |name: &str| {
        let value = stat.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value?.parse().ok()
    };
    Some(Quota {
        cores,
        periods: field("nr_periods")?,
        throttled_periods: field("nr_throttled")?,
        throttled_time: field("throttled_usec")
            .map(Duration::from_micros)
            .or(field("throttled_time").map(Duration::from_nanos))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The quota among `files`, each under `its` or `our` root.
    fn quota(memberships: &str, files: &[(&str, &str, &str)]) -> Option<f64> {
        let roots = tempfile::tempdir().unwrap();
        for (root, path, text) in files {
            let path = roots.path().join(root).join("sys/fs/cgroup").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Some(tightest(memberships, &roots.path().join("its"), &roots.path().join("our"))?.0)
    }

    #[test]
    fn a_quota_on_a_v2_ancestor_is_found() {
        let files =
            [("our", "pod/app/cpu.max", "max 100000\n"), ("our", "pod/cpu.max", "50000 100000\n")];
        assert_eq!(quota("0::/pod/app\n", &files), Some(0.5));
        assert_eq!(quota("0::/pod/app\n", &files[..1]), None);
    }

    #[test]
    fn a_v1_container_that_shows_the_hosts_path_is_found() {
        let files = [
            ("its", "cpu,cpuacct/cpu.cfs_quota_us", "200000\n"),
            ("its", "cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ];
        assert_eq!(quota("4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n", &files), Some(2.0));
    }

    #[test]
    fn a_debug_containers_own_quota_is_not_taken_for_the_servers() {
        let files = [("our", "cpu.max", "10000 100000\n"), ("its", "cpu.max", "300000 100000\n")];
        assert_eq!(quota("0::/../app\n", &files), Some(3.0));
    }

    #[test]
    fn both_versions_count_the_same_pauses() {
        for time in ["throttled_usec 50000", "throttled_time 50000000"] {
            let quota = totals(1.0, &format!("nr_periods 9\nnr_throttled 4\n{time}\n")).unwrap();
            assert_eq!((quota.throttled_periods, quota.throttled_time.as_millis()), (4, 50));
        }
    }
}
