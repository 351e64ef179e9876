//! The crate's only `unsafe`: system calls that the standard library does not wrap.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
pub(super) mod linux;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) mod signal;

use std::mem;
use std::time::Duration;

use super::status::Usage;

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
