//! The crate's only `unsafe`: system calls that the standard library does not wrap.
#![allow(unsafe_code)]

use std::mem;
use std::time::Duration;

use super::Usage;

pub(crate) fn usage() -> Option<Usage> {
    // SAFETY: `rusage` is plain integers, and the call writes only to it.
    let (status, usage) = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage), usage)
    };
    let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
    (status == 0).then(|| Usage {
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        voluntary_switches: usage.ru_nvcsw as u64,
        involuntary_switches: usage.ru_nivcsw as u64,
    })
}

#[cfg(target_os = "linux")]
pub(super) mod linux {
    use crate::platform::ThreadId;

    pub(crate) fn thread_id() -> ThreadId {
        // SAFETY: takes no arguments and cannot fail.
        unsafe { libc::syscall(libc::SYS_gettid) as ThreadId }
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
        let status =
            unsafe { libc::getsockopt(fd, level, name, value.as_mut_ptr().cast(), &mut size) };
        (status == 0).then_some(value)
    }
}
