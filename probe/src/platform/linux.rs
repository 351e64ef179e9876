//! Threads and sockets, from `/proc` and the kernel.

use starvelab_inspect::steps::Process;

use super::sys::linux as sys;
pub(crate) use sys::{coarse_time, thread_id};

/// The descriptors of the process's listening sockets. Asking each possible descriptor is
/// several times quicker than listing `/proc/self/fd`, let alone `/proc/net/tcp`.
pub(crate) fn listeners() -> Option<Vec<i32>> {
    let table_size: i32 = Process::Own.status_field(None, "FDSize")?;
    Some((0..table_size).filter(|&fd| sys::is_listening(fd)).collect())
}

/// Connections waiting to be accepted, over all TCP `listeners`.
pub(crate) fn accept_queue(listeners: &[i32]) -> Option<u32> {
    let queues = listeners.iter().filter_map(|&fd| sys::accept_queue(fd));
    queues.reduce(|sum, queue| sum + queue)
}
