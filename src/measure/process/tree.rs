//! The CPU time and threads of a process and its descendants, which may be its workers.

use std::collections::HashMap;
use std::iter::successors;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub struct ProcessTree {
    at: Instant,
    cpu_ms: HashMap<Pid, u64>,
    /// Known on Linux only.
    pub threads: Option<u64>,
}

impl ProcessTree {
    pub async fn read(root: u32) -> anyhow::Result<Self> {
        tokio::task::spawn_blocking(move || Self::read_now(Pid::from_u32(root))).await?
    }

    fn read_now(root: Pid) -> anyhow::Result<Self> {
        let mut system = System::new()?;
        let cpu = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, cpu);
        let at = Instant::now();
        anyhow::ensure!(system.process(root).is_some(), "--pid: there is no process {root}");

        let is_in_tree = |pid: Pid| {
            successors(Some(pid), |pid| system.process(*pid)?.parent()).any(|pid| pid == root)
        };
        let cpu_ms: HashMap<_, _> = system
            .processes()
            .iter()
            .filter(|(pid, _)| pid.as_u32() != std::process::id() && is_in_tree(**pid))
            .map(|(pid, process)| (*pid, process.accumulated_cpu_time()))
            .collect();

        let pids = Vec::from_iter(cpu_ms.keys().copied());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, cpu.with_tasks());
        let threads_of = |pid: &Pid| {
            Some(
                system.process(*pid)?.tasks()?.iter().filter(|task| *task != pid).count() as u64
                    + 1,
            )
        };
        let threads = pids.iter().filter_map(threads_of).reduce(|sum, more| sum + more);
        Ok(Self { at, cpu_ms, threads })
    }

    pub fn pids(&self) -> Vec<u32> {
        self.cpu_ms.keys().map(|pid| pid.as_u32()).collect()
    }

    pub fn cpu_time_since(&self, earlier: &Self) -> Duration {
        let used = |(pid, ms): (&Pid, &u64)| {
            ms.saturating_sub(earlier.cpu_ms.get(pid).copied().unwrap_or(0))
        };
        Duration::from_millis(self.cpu_ms.iter().map(used).sum())
    }

    /// Of one core, as `top` shows it.
    pub fn cpu_percent_since(&self, earlier: &Self) -> f64 {
        let share = self.cpu_time_since(earlier).div_duration_f64(self.at - earlier.at);
        (1000.0 * share).round() / 10.0
    }
}
