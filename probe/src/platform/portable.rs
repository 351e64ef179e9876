//! Systems without `/proc`.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::samples::ThreadId;

pub(crate) fn thread_id() -> ThreadId {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    thread_local! {
        static ID: ThreadId = NEXT.fetch_add(1, Relaxed);
    }
    ID.with(|id| *id)
}

pub(crate) fn coarse_time() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

pub(crate) fn listeners() -> Option<Vec<i32>> {
    None
}

pub(crate) fn accept_queue(_listeners: &[i32]) -> Option<u32> {
    None
}

#[cfg(not(unix))]
pub(crate) fn usage() -> Option<super::status::Usage> {
    None
}
