//! Samples and judges one process.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use crate::coverage::{Coverage, Detail, Runtime};
use crate::diagnosis::{Diagnosis, Frame, Kind, WorkerSample};
use crate::options::{AttachError, Options};
use crate::overview::{self, Overview};
use crate::process::{AcceptQueue, ProcFile, Process, QuotaReader, Stat, boot_time, missing_right};
use crate::rate_limit::{RateLimit, jittered_gap, own_cpu_time};
use crate::rules::Judge;
use crate::sample::{Sample, TOKIO, ThreadId, ThreadState};
use crate::sampler::{Schedule, Threads};
use crate::stack::Role;
use crate::stacks::StackReader;
use crate::sys::wake_on_time;

/// How often the accept queue and the CPU quota are read, at most.
const SLOW_READINGS: Duration = Duration::from_millis(200);
/// A costly sample is followed by a longer pause, up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
/// The pause while a poll is being timed. With the usual one, a poll of 60 ms would be over first.
const SHORT_PAUSE: Duration = Duration::from_millis(5);

/// Watches one process. Call [`sample`](Self::sample), sleep for [`pause`](Self::pause), and repeat.
pub struct Inspector {
    pid: u32,
    process: Process,
    stat: ProcFile,
    started: Instant,
    threads: Threads,
    schedule: Schedule,
    accept_queue: (AcceptQueue, RateLimit),
    quota: (QuotaReader, RateLimit),
    judge: Judge,
    point_at: Option<fn(&Frame) -> bool>,
    coverage: Coverage,
    counters: Counters,
    cpu_at_start: Duration,
    core_waits: HashMap<ThreadId, Duration>,
    cost: Duration,
}

/// Totals and gauges, as of the latest sample.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    /// How many samples were taken.
    pub samples: u64,
    /// The time from the first to the latest.
    pub watched: Duration,
    /// Time that workers have spent blocked inside a task, estimated from samples.
    pub blocked_time: Duration,
    /// In the order of [`Kind::ALL`].
    pub findings_begun: [u64; Kind::ALL.len()],
    /// Time for which the cgroup's CPU quota has paused the process.
    pub throttled_time: Option<Duration>,
    /// Since the process started.
    pub cpu_time: Duration,
    /// Time for which threads were ready to run but had no core, since the first sample.
    pub core_wait_time: Option<Duration>,
    /// All of the process's threads.
    pub threads: usize,
    /// Its resident set.
    pub memory_bytes: Option<u64>,
    /// When it started, in seconds since the Unix epoch.
    pub start_unix_s: Option<u64>,
    /// Connections that wait to be accepted, if it has a TCP listener.
    pub accept_queue: Option<u32>,
}

/// The process has ended.
#[derive(Debug)]
pub struct Exited;

impl fmt::Display for Exited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the process has exited")
    }
}

impl std::error::Error for Exited {}

impl Inspector {
    /// Opens the process's files. A missing right is no error: [`coverage`](Self::coverage) has it.
    pub fn attach(pid: u32, options: Options) -> Result<Self, AttachError> {
        if !cfg!(target_os = "linux") {
            return Err(AttachError::NeedsLinux);
        }
        let process = Process::Other(pid);
        let stat = process.open("stat").ok_or(AttachError::NoSuchProcess(pid))?;
        let first = alive(&stat).ok_or(AttachError::NoSuchProcess(pid))?;
        let start_unix_s = boot_time().map(|boot| (boot + first.started).as_secs());
        let stacks = StackReader::open(process, &options, None)?;
        let coverage = match &stacks {
            Some(stacks) => stacks.coverage().clone(),
            None => Coverage { missing_right: missing_right(process), ..Coverage::default() },
        };
        let started = Instant::now();
        Ok(Self {
            pid,
            process,
            stat,
            started,
            threads: Threads::new(process, stacks),
            schedule: Schedule::default(),
            accept_queue: Default::default(),
            quota: Default::default(),
            judge: Judge::new(started, options.point_at),
            point_at: options.point_at,
            coverage,
            counters: Counters { start_unix_s, ..Counters::default() },
            cpu_at_start: first.cpu,
            core_waits: HashMap::new(),
            cost: Duration::ZERO,
        })
    }

    /// Reads the threads once, and judges. After an error the other methods keep their last values.
    pub fn sample(&mut self) -> Result<(), Exited> {
        let cpu_before = own_cpu_time();
        let sample = self.read().ok_or(Exited)?;
        self.judge.add(&sample);
        self.coverage.lost_workers = self.judge.lost_workers;
        if !self.judge.workers.is_empty()
            && !std::mem::replace(&mut self.coverage.saw_worker, true)
            && !matches!(self.coverage.runtime, Runtime::Tokio { .. })
        {
            // Tokio is in a library, as in an extension of Python.
            self.coverage.runtime = Runtime::Tokio { version: None };
            self.coverage.detail = Detail::Functions;
        }
        let mut unknown = self.threads.iter().filter(|thread| thread.role == Some(Role::Unknown));
        self.coverage.unreadable_worker = unknown.any(|unknown| {
            let mut workers = sample.threads.iter().filter(|thread| thread.is_worker());
            unknown.asleep.is_some()
                && workers.any(|worker| worker.name == unknown.name && !worker.current_thread)
        });
        self.cost = own_cpu_time().saturating_sub(cpu_before);
        Ok(())
    }

    fn read(&mut self) -> Option<Sample> {
        alive(&self.stat)?;
        let threads = self.schedule.sample(&mut self.threads);
        // Threads that end with their process are no sample of it.
        let stat = alive(&self.stat)?;
        if self.counters.samples == 0 {
            wake_on_time();
            (self.started, self.cpu_at_start) = (Instant::now(), stat.cpu);
        }
        let at = self.started.elapsed();
        let (reader, limit) = &mut self.accept_queue;
        let ratio = if self.counters.accept_queue > Some(0) { 100 } else { 500 };
        let accept_queue = limit.run(SLOW_READINGS, ratio, || reader.read(self.process));
        let (reader, limit) = &mut self.quota;
        let quota = limit.run(SLOW_READINGS, 0, || reader.read(self.process));
        if quota.is_some() {
            self.add_core_waits();
            self.counters.memory_bytes =
                self.process.status_field::<u64>(None, "VmRSS").map(|kb| kb * 1024);
            self.threads.stacks.iter_mut().for_each(StackReader::release_memory);
        }

        self.coverage.busy_lines =
            self.threads.stacks.as_ref().is_some_and(|it| it.coverage().busy_lines);
        let sleeps_in = std::fs::read_to_string(self.process.path("wchan")).unwrap_or_default();
        self.coverage.stopped = is_stopped(stat.state, &sleeps_in);
        let counters = &mut self.counters;
        counters.samples += 1;
        (counters.watched, counters.cpu_time, counters.threads) = (at, stat.cpu, stat.threads);
        counters.accept_queue = accept_queue.unwrap_or(counters.accept_queue);
        let (accept_queue, quota) = (accept_queue.flatten(), quota.flatten());
        Some(Sample {
            at,
            cpu: stat.cpu,
            threads,
            accept_queue,
            quota,
            hides_block_in_place: self.coverage.hides_block_in_place,
            stopped: self.coverage.stopped,
            main_thread: self.pid,
            ..Sample::default()
        })
    }

    fn add_core_waits(&mut self) {
        let waits = self.threads.iter().filter_map(|t| Some((t.id, t.times.core_wait?)));
        let before = std::mem::replace(&mut self.core_waits, waits.collect());
        for (thread, wait) in &self.core_waits {
            *self.counters.core_wait_time.get_or_insert_default() +=
                wait.saturating_sub(*before.get(thread).unwrap_or(wait));
        }
    }

    /// How long to sleep before the next sample.
    pub fn pause(&self) -> Duration {
        let (gap, ratio) = match self.coverage.busy_lines && self.threads.has_undecided_poll() {
            true => (SHORT_PAUSE, 8),
            false => (jittered_gap(), 100),
        };
        gap.max((self.cost * ratio).min(LONGEST_PAUSE))
    }

    /// The current findings, those that have ended, and what cannot be seen.
    pub fn diagnosis(&self) -> Diagnosis {
        Diagnosis {
            limits: self.coverage.limits(),
            ..Diagnosis::clone(&self.judge.findings.diagnosis())
        }
    }

    /// The workers of all runtimes, in the latest sample. If there are several, each `pool` is
    /// named after its threads.
    pub fn workers(&self) -> Vec<WorkerSample> {
        let mut workers = self.judge.workers.clone();
        if workers.iter().all(|worker| worker.pool == workers[0].pool) {
            workers.iter_mut().for_each(|worker| worker.pool = TOKIO.into());
        }
        workers
    }

    /// The figures for `/metrics`.
    pub fn counters(&self) -> Counters {
        Counters {
            blocked_time: self.judge.blocked_time,
            findings_begun: self.judge.findings.begun,
            throttled_time: self.judge.throttled.total(),
            ..self.counters.clone()
        }
    }

    /// What could be seen so far.
    pub fn coverage(&self) -> Coverage {
        self.coverage.clone()
    }

    /// What all threads are doing.
    pub fn overview(&self) -> Overview {
        let mean =
            |time: Duration| time.as_secs_f64() / self.counters.watched.as_secs_f64().max(0.01);
        Overview {
            threads: overview::groups(self.threads.iter()),
            pool_lines: overview::pool_lines(self.threads.iter(), self.point_at),
            cores_used: mean(self.counters.cpu_time.saturating_sub(self.cpu_at_start)),
            cores_waited_for: self.counters.core_wait_time.map(mean),
        }
    }
}

/// A process that is frozen, as by `docker pause`, looks asleep. Only the kernel function that it
/// `sleeps_in` tells.
fn is_stopped(state: Option<ThreadState>, sleeps_in: &str) -> bool {
    state == Some(ThreadState::Stopped)
        || ["do_freezer_trap", "__refrigerator"].contains(&sleeps_in)
}

/// A process lives on after its main thread, as long as it has another.
fn alive(stat: &ProcFile) -> Option<Stat> {
    stat.stat().filter(|stat| stat.state.is_some() || stat.threads > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frozen_process_is_stopped_although_it_looks_asleep() {
        assert!(is_stopped(Some(ThreadState::Sleeping), "do_freezer_trap"), "cgroup v2");
        assert!(is_stopped(Some(ThreadState::Uninterruptible), "__refrigerator"), "cgroup v1");
        assert!(is_stopped(Some(ThreadState::Stopped), "0"));
        for function in ["futex_do_wait", "0", ""] {
            assert!(!is_stopped(Some(ThreadState::Sleeping), function));
        }
    }
}
