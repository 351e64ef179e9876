//! Threads and sockets, from `/proc` and the kernel.

use std::fs;
use std::io::Read;
use std::str::FromStr;

use super::status::ThreadStatus;
use super::sys::linux as sys;
use crate::samples::ThreadId;
pub(crate) use sys::{coarse_time, cpu_time, has_events, thread_id};

pub(crate) fn threads() -> Vec<ThreadId> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(crate) fn thread_status(thread: ThreadId) -> Option<ThreadStatus> {
    // The name and the state come first: `12 (name) S ...`. The name may hold brackets itself.
    let mut start = [0; 48];
    let length =
        fs::File::open(format!("/proc/self/task/{thread}/stat")).ok()?.read(&mut start).ok()?;
    let text = String::from_utf8_lossy(&start[..length]);
    let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
    Some(ThreadStatus {
        base_name: name.replace(|c: char| c.is_ascii_digit(), ""),
        runnable: rest.starts_with('R'),
    })
}

/// The descriptors of the process's listening sockets. Asking each possible descriptor is
/// several times quicker than listing `/proc/self/fd`, let alone `/proc/net/tcp`.
pub(crate) fn listeners() -> Option<Vec<i32>> {
    let table_size: i32 = status_field("self", "FDSize:")?;
    Some((0..table_size).filter(|&fd| sys::is_listening(fd)).collect())
}

/// Connections waiting to be accepted, over all TCP `listeners`.
pub(crate) fn accept_queue(listeners: &[i32]) -> Option<u32> {
    let queues = listeners.iter().filter_map(|&fd| sys::accept_queue(fd));
    queues.reduce(|sum, queue| sum + queue)
}

/// How often the thread has gone to sleep.
pub(crate) fn times_slept(thread: ThreadId) -> Option<u64> {
    status_field(&format!("self/task/{thread}"), "voluntary_ctxt_switches:")
}

pub(crate) fn thread_count() -> Option<usize> {
    status_field("self", "Threads:")
}

fn status_field<T: FromStr>(of: &str, name: &str) -> Option<T> {
    let status = fs::read_to_string(format!("/proc/{of}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}
