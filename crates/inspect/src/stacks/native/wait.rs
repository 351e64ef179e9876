//! Names what a thread sleeps on, from its system call and the frames above it.

use std::fs;

use crate::diagnosis::{Frame, Wait};
use crate::process::Process;
use crate::stacks::syscall::Syscall;
use crate::text::{MAX_PATH, printable};

/// Words in a library frame's file or name. Channels and executors are built from condition
/// variables and locks, so they are looked for first.
const FUTEX_USERS: [(Wait, &[&str]); 5] = [
    (
        Wait::Channel,
        &["mpsc", "mpmc", "crossbeam-channel", "crossbeam_channel", "flume", "blocking_recv"],
    ),
    (Wait::Lock, &["blocking_lock", "blocking_read", "blocking_write"]),
    (Wait::BlockOn, &["block_on", "local_pool", "pollster"]),
    (Wait::Thread, &["condvar", "barrier", "join"]),
    (
        Wait::Lock,
        &["mutex", "raw_mutex", "rwlock", "raw_rwlock", "once", "dashmap", "reentrant_lock"],
    ),
];

/// The kind of wait, and the system call in words.
pub(super) fn of(process: Process, syscall: Syscall, frames: &[Frame]) -> (Wait, String) {
    let library = library_code(frames);
    let mentions = |words: &[&str]| words.iter().any(|word| has_word(&library, word));
    let on_descriptor = |call: &str| {
        let target = fs::read_link(process.path(&format!("fd/{}", syscall.first_argument)));
        let target = printable(&target.unwrap_or_default().to_string_lossy(), MAX_PATH);
        let wait = match target.split([':', '/']).collect::<Vec<_>>()[..] {
            ["socket", ..] => Wait::Socket,
            ["pipe", ..] | ["", "dev", "pts" | "tty", ..] => Wait::Pipe,
            _ => Wait::File,
        };
        (wait, format!("{call} on {target}"))
    };

    // After a debugger or a stop, a call with a timeout goes on under a number that hides it.
    let number = match modern(syscall.call) {
        libc::SYS_restart_syscall if mentions(&["sleep", "clock_nanosleep"]) => libc::SYS_nanosleep,
        libc::SYS_restart_syscall if mentions(&["futex", "syscall"]) => libc::SYS_futex,
        number => number,
    };
    let (wait, call) = match number {
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => (Wait::Sleep, "nanosleep".into()),
        libc::SYS_futex => {
            let user = FUTEX_USERS.iter().find(|(_, words)| mentions(words));
            let mut own = frames.iter().filter(|frame| frame.own).take(3);
            let unnamed = match mentions(&["park", "park_timeout"]) {
                // A `block_on` is short enough that services write their own.
                true if own.any(|own| has_word(&own.function, "block_on")) => Wait::BlockOn,
                true => Wait::Thread,
                false => Wait::Lock,
            };
            (user.map_or(unnamed, |(wait, _)| *wait), "futex".into())
        }
        libc::SYS_read | libc::SYS_readv | libc::SYS_pread64 => on_descriptor("read"),
        libc::SYS_write | libc::SYS_writev | libc::SYS_pwrite64 => on_descriptor("write"),
        libc::SYS_recvfrom | libc::SYS_recvmsg => on_descriptor("recv"),
        libc::SYS_sendto | libc::SYS_sendmsg => on_descriptor("send"),
        libc::SYS_connect => on_descriptor("connect"),
        libc::SYS_accept | libc::SYS_accept4 => on_descriptor("accept"),
        libc::SYS_fsync | libc::SYS_fdatasync => on_descriptor("fsync"),
        libc::SYS_flock | libc::SYS_fcntl => on_descriptor("a file lock"),
        libc::SYS_openat => (Wait::File, "open".into()),
        libc::SYS_statx | libc::SYS_newfstatat | libc::SYS_getdents64 => {
            (Wait::File, "a file system lookup".into())
        }
        libc::SYS_renameat2 | libc::SYS_unlinkat | libc::SYS_mkdirat | libc::SYS_ftruncate => {
            (Wait::File, "a change to the file system".into())
        }
        libc::SYS_wait4 | libc::SYS_waitid => (Wait::Process, "wait".into()),
        libc::SYS_ppoll | libc::SYS_pselect6 => (Wait::Socket, "poll".into()),
        _ if polls_io(syscall) && mentions(&["block_on"]) => (Wait::BlockOn, "epoll_wait".into()),
        _ if polls_io(syscall) => (Wait::Socket, "epoll_wait".into()),
        -1 => (Wait::Other, "a page fault".into()),
        number => (Wait::Other, format!("system call {number}")),
    };
    match wait {
        Wait::Socket if mentions(&["getaddrinfo", "lookup_host", "to_socket_addrs"]) => {
            (Wait::Dns, call)
        }
        Wait::Socket | Wait::Pipe if mentions(&["process"]) => (Wait::Process, call),
        _ => (wait, call),
    }
}

pub(super) fn polls_io(syscall: Syscall) -> bool {
    matches!(modern(syscall.call), libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2)
}

/// x86-64 also has older forms of some calls.
fn modern(call: i64) -> i64 {
    #[cfg(target_arch = "x86_64")]
    match call {
        libc::SYS_open => return libc::SYS_openat,
        libc::SYS_rename => return libc::SYS_renameat2,
        libc::SYS_unlink => return libc::SYS_unlinkat,
        libc::SYS_mkdir => return libc::SYS_mkdirat,
        libc::SYS_stat => return libc::SYS_statx,
        libc::SYS_poll | libc::SYS_select => return libc::SYS_ppoll,
        libc::SYS_epoll_wait => return libc::SYS_epoll_pwait,
        _ => {}
    }
    call
}

/// Whether the call is one that correct async code also makes: mio's are all non-blocking, and the
/// rest manage memory, threads and descriptors.
pub(super) fn is_kernel_housekeeping(syscall: Syscall, frames: &[Frame]) -> bool {
    use libc::{SYS_brk, SYS_clone, SYS_clone3, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_munmap};
    let housekeeping =
        [SYS_brk, SYS_clone, SYS_clone3, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_munmap];
    housekeeping.contains(&syscall.call)
        || (!polls_io(syscall) && has_word(&library_code(frames), "mio"))
}

/// The files and functions of the library code under the service's own, as text to search.
fn library_code(frames: &[Frame]) -> String {
    let library = frames.iter().take_while(|frame| !frame.own).take(24);
    let described = library.map(|frame| {
        // Neither the builder's home folder nor a generic argument says what this code does.
        let file = frame.file.as_deref().unwrap_or_default();
        let file = file.rsplit_once("/registry/").map_or(file, |(_, rest)| rest);
        format!("{file} {}\n", frame.plain_name())
    });
    described.collect()
}

/// Whether `word` stands in `text` on its own, and not as part of a longer identifier.
fn has_word(text: &str, word: &str) -> bool {
    let identifier = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(identifier) && !text[start + word.len()..].starts_with(identifier)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accept_blocks_in_the_standard_library_and_not_in_mio() {
        let accept = Syscall { call: libc::SYS_accept4, first_argument: 3, sp: 0, pc: 0 };
        let from = |file: &str| [Frame { file: Some(file.into()), ..Frame::default() }];
        assert!(is_kernel_housekeeping(
            accept,
            &from("/c/registry/src/i/mio-1.2.6/src/sys/unix/tcp.rs")
        ));
        assert!(!is_kernel_housekeeping(accept, &from("/rustc/59/library/std/src/net/tcp.rs")));
        assert!(!is_kernel_housekeeping(
            accept,
            &from("/home/mio/.cargo/registry/src/i/ftp-1.0.0/src/lib.rs")
        ));
    }
}
