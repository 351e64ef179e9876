use std::mem;
use std::time::Duration;

use crate::samples::ThreadId;

pub(crate) fn thread_id() -> ThreadId {
    // SAFETY: takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as ThreadId }
}

/// The time of the kernel's last tick, which is several times cheaper to read than the exact time.
#[inline]
pub(crate) fn coarse_time() -> Duration {
    read_clock(libc::CLOCK_MONOTONIC_COARSE).unwrap_or_default()
}

pub fn is_listening(fd: i32) -> bool {
    socket_option(fd, libc::SOL_SOCKET, libc::SO_ACCEPTCONN) == Some([1])
}

pub fn accept_queue(fd: i32) -> Option<u32> {
    const LISTEN: u8 = 10;
    // `tcp_info` begins with the state; a listener's queue length is in `tcpi_unacked`.
    let [state, .., unacked] = socket_option::<7>(fd, libc::IPPROTO_TCP, libc::TCP_INFO)?;
    (state.to_ne_bytes()[0] == LISTEN).then_some(unacked)
}

fn socket_option<const WORDS: usize>(fd: i32, level: i32, name: i32) -> Option<[u32; WORDS]> {
    let mut value = [0; WORDS];
    let mut size = size_of_val(&value) as libc::socklen_t;
    // SAFETY: the kernel writes at most `size` bytes. The descriptor is not ours, but reading
    // these options changes nothing, and one that is closed or no socket gives an error.
    let status = unsafe { libc::getsockopt(fd, level, name, value.as_mut_ptr().cast(), &mut size) };
    (status == 0).then_some(value)
}

#[inline]
fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    // SAFETY: `timespec` is plain integers, and the call writes only to it.
    let (status, time) = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        (libc::clock_gettime(clock, &mut time), time)
    };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
