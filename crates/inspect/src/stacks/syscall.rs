//! Where a thread sleeps, from `/proc/PID/task/TID/syscall`.

use crate::process::ProcFile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Syscall {
    /// The system call's number, or -1 in a page fault.
    pub(super) call: i64,
    pub(super) first_argument: u64,
    pub(crate) sp: u64,
    pub(super) pc: u64,
}

impl Syscall {
    /// `None` while the thread is on a CPU, or merely waiting for one.
    pub fn read(file: &ProcFile) -> Option<Self> {
        file.parse(Self::parse)
    }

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
