//! Polls a future with a waker that records the stack of each `clone`.
//!
//! Nothing can keep that waker: a future only borrows it, and each clone is an ordinary [`Relay`].
//! So `will_wake` is false for whatever the future holds, and it clones again.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

use super::relay::{MAX_BRANCHES, Relay, UNKNOWN_BRANCH, Wakeups};
use crate::threads::lock;

/// A branch's number, and the addresses of its calls, innermost first.
pub(super) type Recorded = (usize, Vec<u64>);

struct Recorder<'a> {
    waker: &'a Waker,
    wakeups: &'a Wakeups,
    /// A waker is `Sync`, so a future may clone it on several threads.
    branches: Mutex<Vec<(Weak<Relay>, Vec<u64>)>>,
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, |_| {});

/// Returns the branches that still hold their waker when `poll` is over. It is not inlined, so that
/// its frame marks where the future's stack ends.
#[inline(never)]
pub(super) fn record(
    waker: &Waker,
    wakeups: &Wakeups,
    poll: &mut dyn FnMut(&mut Context<'_>),
) -> Vec<Recorded> {
    let recorder = Recorder { waker, wakeups, branches: Mutex::default() };
    // SAFETY: the table's functions only read a `Recorder`, which is `Sync`. This waker is lent for
    // the length of `poll`, and no clone of it points to `recorder`, so none outlives that.
    let recording = unsafe { Waker::new(ptr::from_ref(&recorder).cast(), &VTABLE) };
    poll(&mut Context::from_waker(&recording));

    let branches = std::mem::take(&mut *lock(&recorder.branches)).into_iter().enumerate();
    let waiting = branches.filter(|(n, (relay, _))| relay.strong_count() > 0 || wakeups.has(*n));
    waiting.map(|(branch, (_, calls))| (branch, calls)).collect()
}

/// The calls at which `future` waits, after one poll.
pub(crate) fn first_wait_of(future: impl Future) -> Option<Vec<u64>> {
    let mut future = std::pin::pin!(future);
    let mut poll = |cx: &mut Context<'_>| drop(future.as_mut().poll(cx));
    record(Waker::noop(), &Wakeups::default(), &mut poll).pop().map(|(_, calls)| calls)
}

/// May run under a lock of Tokio's, so it takes only addresses, and leaves their names for later.
unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: `data` is the `Recorder` in `record`, which has not returned.
    let recorder = unsafe { &*data.cast::<Recorder>() };
    let mut branches = lock(&recorder.branches);
    let relay = recorder.wakeups.relay(branches.len().min(UNKNOWN_BRANCH), recorder.waker);
    if branches.len() < MAX_BRANCHES {
        let futures_stack = ptr::from_ref(&relay).addr()..data.addr();
        branches.push((Arc::downgrade(&relay), calls_in(futures_stack)));
    }
    let waker = ManuallyDrop::new(Waker::from(relay));
    RawWaker::new(waker.data(), waker.vtable())
}

unsafe fn wake(data: *const ()) {
    // SAFETY: as in `clone`.
    let recorder = unsafe { &*data.cast::<Recorder>() };
    recorder.wakeups.note(UNKNOWN_BRANCH);
    recorder.waker.wake_by_ref();
}

/// The calls under way on this thread whose stack pointers are in `stack`, from the unwinder that
/// the standard library links for its panics.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn calls_in(stack: Range<usize>) -> Vec<u64> {
    use std::ffi::{c_int, c_void};

    const MAX_CALLS: usize = 256;
    const GO_ON: c_int = 0;
    const STOP: c_int = 5;
    type Walk = (Range<usize>, Vec<u64>);
    type Visit = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;

    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, walk: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
        fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    }

    unsafe extern "C" fn visit(frame: *mut c_void, walk: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its current frame, and the `Walk` that it was given below.
        let ((stack, calls), returns_to, stack_pointer) =
            unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(frame), _Unwind_GetCFA(frame)) };
        if stack_pointer > stack.end || returns_to == 0 || calls.len() == MAX_CALLS {
            return STOP;
        }
        if stack_pointer > stack.start {
            calls.push(returns_to as u64 - 1);
        }
        GO_ON
    }

    let mut walk: Walk = (stack, Vec::new());
    // SAFETY: `visit` is called only until this returns, and is the only user of `walk` meanwhile.
    unsafe { _Unwind_Backtrace(visit, ptr::from_mut(&mut walk).cast()) };
    walk.1
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn calls_in(_: Range<usize>) -> Vec<u64> {
    Vec::new()
}
