//! Systems without `/proc`.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use std::time::Duration;

use super::{ThreadId, ThreadStatus};

pub(crate) fn thread_id() -> ThreadId {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    thread_local! {
        static ID: ThreadId = NEXT.fetch_add(1, Relaxed);
    }
    ID.with(|id| *id)
}

pub(crate) fn threads() -> Vec<ThreadId> {
    Vec::new()
}

pub(crate) fn thread_status(_thread: ThreadId) -> Option<ThreadStatus> {
    None
}

pub(crate) fn cpu_time(_thread: ThreadId) -> Option<Duration> {
    None
}

pub(crate) fn listeners() -> Option<Vec<i32>> {
    None
}

pub(crate) fn accept_queue(_listeners: &[i32]) -> Option<u32> {
    None
}

#[cfg(not(unix))]
pub(crate) fn usage() -> Option<super::Usage> {
    None
}
