//! Samples a server's threads and sockets, from threads of its own.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tokio::task::{JoinHandle, spawn_blocking};

use super::sample::{CpuSample, Recording, ThreadTimes, WaitSample};
use super::system;

const SAMPLE_EVERY: Duration = Duration::from_millis(20);
/// A thread rests for this many times the CPU time of a sample, so that it is no load itself.
const REST_RATIO: u32 = 8;

pub struct Recorder {
    cpu: JoinHandle<Recording>,
    /// Apart, since the kernel takes many milliseconds to list its sockets.
    waits: JoinHandle<Vec<WaitSample>>,
}

impl Recorder {
    /// Reads what threads and the connections to `ports` wait for only while `is_wanted`.
    pub fn start(
        pids: Vec<u32>,
        ports: HashSet<u16>,
        duration: Duration,
        is_wanted: impl Fn() -> bool + Send + 'static,
    ) -> Self {
        let (start, same_pids) = (Instant::now(), pids.clone());
        let waits = move || {
            let mut samples = Vec::new();
            repeat(start, duration, |at| {
                samples.extend(is_wanted().then(|| WaitSample {
                    at,
                    sleepers: system::sleepers(&pids),
                    queues: system::queues(&pids, &ports),
                }));
            });
            samples
        };
        Self {
            cpu: spawn_blocking(move || record_cpu(&same_pids, start, duration)),
            waits: spawn_blocking(waits),
        }
    }

    /// `None` where the system does not show threads.
    pub async fn finish(self) -> Option<Recording> {
        let recording = Recording { waits: self.waits.await.ok()?, ..self.cpu.await.ok()? };
        (!recording.threads.is_empty()).then_some(recording)
    }
}

/// How often the threads of these processes have been put on a core. `None` where that is unknown.
pub fn wake_ups(pids: &[u32]) -> Option<u64> {
    system::thread_times(pids).values().map(|thread| thread.wake_ups).reduce(|sum, more| sum + more)
}

fn record_cpu(pids: &[u32], start: Instant, duration: Duration) -> Recording {
    let cpu_now = || pids.iter().filter_map(|pid| Some((*pid, system::cpu_seconds(*pid)?)));
    let (first_cpu, first_threads) =
        (HashMap::<_, _>::from_iter(cpu_now()), system::thread_times(pids));
    let first = |thread: &i32| first_threads.get(thread).copied().unwrap_or_default();
    // What ends keeps its last figures, so that the sums never fall.
    let (mut cpu, mut threads, mut samples) =
        (first_cpu.clone(), first_threads.clone(), Vec::new());
    repeat(start, duration, |at| {
        cpu.extend(cpu_now());
        threads.extend(system::thread_times(pids));
        let waited =
            threads.iter().map(|(id, now)| now.waiting_for_core - first(id).waiting_for_core);
        let running = cpu.values().sum::<f64>() - first_cpu.values().sum::<f64>();
        samples.push(CpuSample { at, running, waiting_for_core: waited.sum() });
    });
    let threads = threads.iter().map(|(id, now)| ThreadTimes {
        running: now.running - first(id).running,
        waiting_for_core: now.waiting_for_core - first(id).waiting_for_core,
        wake_ups: now.wake_ups.saturating_sub(first(id).wake_ups),
    });
    Recording { cpu: samples, waits: Vec::new(), threads: threads.collect() }
}

/// Calls `sample` with the seconds since `start`, for the last time at the end of `duration`.
#[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
fn repeat(start: Instant, duration: Duration, mut sample: impl FnMut(f64)) {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    loop {
        let (at, before) = (start.elapsed(), cpu_time());
        sample(at.as_secs_f64());
        if at >= duration {
            return;
        }
        let rest = SAMPLE_EVERY.max((cpu_time() - before) * REST_RATIO);
        std::thread::sleep(rest.min(duration.saturating_sub(start.elapsed())));
    }
}
