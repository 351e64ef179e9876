//! A thread's CPU clock and timer slack, which the standard library does not wrap.
#![allow(unsafe_code)]

use std::time::Duration;

use crate::sample::ThreadId;

/// The CPU time that a thread of this process has used, or `None` once it has exited. Thread 0 is
/// the caller.
#[cfg(target_os = "linux")]
pub fn cpu_time(thread: ThreadId) -> Option<Duration> {
    // The kernel's `MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_SCHED)`.
    let clock = (!(thread as libc::clockid_t) << 3) | 6;
    // SAFETY: `timespec` is plain integers, and the call writes only to it.
    let (status, time) = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        (libc::clock_gettime(clock, &mut time), time)
    };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

#[cfg(not(target_os = "linux"))]
pub fn cpu_time(_: ThreadId) -> Option<Duration> {
    None
}

/// Linux lets a timer be 50 µs late, so that it can fire along with another. A sampler would then
/// wake just when a worker's sleep has ended, and find fewer of them asleep than there are.
pub fn wake_on_time() {
    // SAFETY: takes numbers, touches no memory, and affects only the calling thread.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong);
    }
}
