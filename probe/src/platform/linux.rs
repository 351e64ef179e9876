//! Threads and sockets, from `/proc` and the kernel.

use std::fs;

use super::sys::linux as sys;
pub(crate) use sys::thread_id;

/// The descriptors of the process's listening sockets. Asking each possible descriptor is
/// several times quicker than listing `/proc/self/fd`, let alone `/proc/net/tcp`.
pub(crate) fn listeners() -> Vec<i32> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let table_size = status
        .lines()
        .find_map(|line| line.strip_prefix("FDSize:")?.trim().parse().ok());
    (0..table_size.unwrap_or(0))
        .filter(|&fd| sys::is_listening(fd))
        .collect()
}

/// Connections waiting to be accepted, over all TCP `listeners`.
pub(crate) fn accept_queue(listeners: &[i32]) -> Option<u32> {
    let queues = listeners.iter().filter_map(|&fd| sys::accept_queue(fd));
    queues.reduce(|sum, queue| sum + queue)
}
