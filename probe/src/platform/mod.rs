//! What the operating system can tell. Whatever it cannot is `None` or empty, never zero.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
mod status;
#[cfg(unix)]
mod sys;

use std::time::Duration;

use starvelab_inspect::ThreadState;
use starvelab_inspect::steps::{Process, Stat, ThreadId};

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use sys::signal::copy_stack;
#[cfg(unix)]
pub(crate) use sys::usage;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub(crate) fn copy_stack(_: ThreadId) -> Option<([u64; 4], Vec<u64>)> {
    None
}

pub(crate) fn process_cpu_time() -> Duration {
    #[cfg(all(not(unix), feature = "metrics"))]
    if let Some(seconds) = metrics_process::collector::collect().cpu_seconds_total {
        return Duration::from_secs_f64(seconds);
    }
    #[cfg(all(not(unix), not(feature = "metrics")))]
    compile_error!("outside Unix, the probe needs its feature `metrics` to read CPU time");
    usage().map_or(Duration::ZERO, |usage| usage.cpu)
}

/// How many other threads of the process are on a CPU or waiting for one.
pub(crate) fn runnable_threads() -> usize {
    let me = thread_id();
    let others = Process::Own.threads().into_iter().filter(|&thread| thread != me);
    others.filter(|&thread| is_runnable(thread)).count()
}

pub(crate) fn is_runnable(thread: ThreadId) -> bool {
    thread_stat(thread).is_some_and(|stat| stat.state == Some(ThreadState::Running))
}

pub(crate) fn thread_stat(thread: ThreadId) -> Option<Stat> {
    Process::Own.open_for(thread, "stat")?.stat()
}

/// How often the thread has gone to sleep.
pub(crate) fn times_slept(thread: ThreadId) -> Option<u64> {
    Process::Own.status_field(Some(thread), "voluntary_ctxt_switches")
}
