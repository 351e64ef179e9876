//! Where a thread sleeps, from `/proc/self/task/TID/syscall`.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::samples::ThreadId;

/// Kept open for a worker, so that a service that runs out of descriptors is still watched.
pub(crate) struct SyscallFile {
    pub(super) thread: ThreadId,
    file: File,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Syscall {
    /// The system call's number, or -1 in a page fault.
    pub(super) call: i64,
    pub(super) first_argument: u64,
    pub(super) sp: u64,
    pub(super) pc: u64,
}

impl SyscallFile {
    pub fn open(thread: ThreadId) -> Option<Self> {
        let file = File::open(format!("/proc/self/task/{thread}/syscall")).ok()?;
        Some(Self { thread, file })
    }

    /// `None` while the thread is on a CPU, or merely waiting for one.
    pub fn read(&self) -> Option<Syscall> {
        let mut line = [0; 256];
        let length = self.file.read_at(&mut line, 0).ok()?;
        Syscall::parse(str::from_utf8(&line[..length]).ok()?)
    }
}

impl Syscall {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let mut words = line.split_ascii_whitespace();
        Some(Self {
            call: words.next()?.parse().ok()?,
            pc: hex(words.next_back()?)?,
            sp: hex(words.next_back()?)?,
            first_argument: words.next().map_or(Some(0), hex)?,
        })
    }

    pub(super) fn registers(self) -> [u64; 3] {
        [self.pc, self.sp, super::unwind::UNKNOWN]
    }

    /// The epoll descriptor that it waits on.
    pub fn poller(self) -> Option<i32> {
        self.polls_io().then_some(self.first_argument as i32)
    }

    pub(super) fn polls_io(self) -> bool {
        matches!(self.call, libc::SYS_epoll_wait | libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form_that_the_kernel_writes() {
        let syscall =
            |call, first_argument| Some(Syscall { call, first_argument, sp: 0x7f0, pc: 0x55a });
        assert_eq!(Syscall::parse("202 0x10 0x1 0x0 0x0 0x0 0x0 0x7f0 0x55a\n"), syscall(202, 16));
        assert_eq!(Syscall::parse("-1 0x7f0 0x55a\n"), syscall(-1, 0));
        assert_eq!(Syscall::parse("running\n"), None);
        assert_eq!(Syscall::parse(""), None);
    }
}
