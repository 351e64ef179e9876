//! Notices that a poll has handed its worker to another thread, with `block_in_place`.
//!
//! A running thread shows no stack, and Tokio has no hook for this. But just before it hands a
//! worker over, it wakes the wakers that `yield_now` has left with it, on the calling thread. Any
//! other waking of them comes between polls.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Wake, Waker};

use super::clock::Started;
use crate::slots::Slot;

struct HandoverWaker;

impl Wake for HandoverWaker {
    fn wake(self: Arc<Self>) {
        Slot::current().mark_handed_over();
    }
}

/// Covers the current poll, which does not yield for it. The worker will look for I/O once more
/// before it parks, so this is for sampled requests only. Under a load heavy enough to leave some
/// out, workers publish often, and seldom look stale.
pub(super) fn watch() {
    static WAKER: LazyLock<Waker> = LazyLock::new(|| Arc::new(HandoverWaker).into());
    let _pending = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&WAKER));
}

/// For polls that are part of no request, and so were not sampled with one.
pub(crate) fn watch_if_sampled() {
    if Started::now().is_sampled() {
        watch();
    }
}
