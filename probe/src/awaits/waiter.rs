//! One unfinished future, as the probe's threads see it.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use starvelab_inspect::steps::Await;

use super::names::{Tracer, Unnamed};
use super::recorder::record;
use super::relay::Wakeups;
use super::trace::Trace;
use crate::threads::lock;

/// A later poll has a cause of its own: the future was in a stream that nobody read meanwhile.
const PROMPT_POLL: Duration = Duration::from_millis(250);

/// Its lock is never held during a poll.
pub(crate) struct Waiter(Mutex<State>);

struct State {
    sample: WaiterSample,
    /// None during a poll.
    waker: Option<Waker>,
    /// Who asked for the next poll to be traced, and when.
    asked_by: Option<(&'static Tracer, Instant)>,
}

#[derive(Clone)]
pub(crate) struct WaiterSample {
    pub began: Instant,
    /// The end of its last poll, apart from those that are known to have been spurious.
    pub waiting_since: Instant,
    pub in_poll: bool,
    /// The latest, which may be out of date.
    pub trace: Option<Arc<Trace>>,
    /// Spurious ones do not count.
    pub polls_since_trace: u32,
    pub end: Option<End>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Finished,
    /// It finished in the very poll for which the probe woke it.
    FinishedWhenTraced,
    Dropped,
}

impl WaiterSample {
    /// The trace of the wait that the future is still in.
    pub fn current_trace(&self) -> Option<&Arc<Trace>> {
        self.trace.as_ref().filter(|trace| !trace.was_woken())
    }

    /// Where it was when it was last traced.
    pub fn at(&self) -> Option<&Arc<Await>> {
        self.trace.as_ref()?.at()
    }
}

impl Waiter {
    pub(super) fn new(waker: Option<&Waker>) -> Self {
        let now = Instant::now();
        let sample = WaiterSample {
            began: now,
            waiting_since: now,
            in_poll: false,
            trace: None,
            polls_since_trace: 0,
            end: None,
        };
        Self(Mutex::new(State { sample, waker: waker.cloned(), asked_by: None }))
    }

    pub fn sample(&self) -> WaiterSample {
        lock(&self.0).sample.clone()
    }

    pub(super) fn sample_if(
        &self,
        wanted: impl FnOnce(&WaiterSample) -> bool,
    ) -> Option<WaiterSample> {
        let sample = &lock(&self.0).sample;
        wanted(sample).then(|| sample.clone())
    }

    /// Wakes the future for a traced poll, and says whether it did. It does not if the future is
    /// being polled, has never been, or has yet to answer an earlier call.
    pub fn trace(&self, tracer: &'static Tracer) -> bool {
        let mut state = lock(&self.0);
        let Some(waker) = state.waker.clone().filter(|_| state.asked_by.is_none()) else {
            return false;
        };
        state.asked_by = Some((tracer, Instant::now()));
        drop(state);
        waker.wake();
        true
    }

    pub fn awaits_its_trace(&self) -> bool {
        lock(&self.0).asked_by.is_some()
    }

    /// Calls `poll` once, with a waker that wakes that of `cx`.
    pub(super) fn poll(
        &self,
        cx: &mut Context<'_>,
        poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
    ) {
        let (tracer, current_trace, waker) = {
            let mut state = lock(&self.0);
            state.sample.in_poll = true;
            (state.asked_by, state.sample.current_trace().cloned(), state.waker.take())
        };
        let waker = waker.filter(|old| old.will_wake(cx.waker()));
        let waker = waker.unwrap_or_else(|| cx.waker().clone());

        let mut result = Poll::Pending;
        let (mut traced, mut was_probes_doing) = (None, false);
        match (tracer, &current_trace) {
            (Some((tracer, asked)), _) => {
                was_probes_doing = asked.elapsed() < PROMPT_POLL;
                let wakeups = Wakeups::default();
                let branches = record(cx.waker(), &wakeups, &mut |cx| result = poll(cx));
                traced = Some((tracer, wakeups, branches));
            }
            // None of its branches was woken, so this poll is for another future in the same task.
            (None, Some(trace)) => {
                result = poll(&mut Context::from_waker(&trace.relay(cx.waker())))
            }
            (None, None) => result = poll(cx),
        }

        let now = Instant::now();
        let mut state = lock(&self.0);
        (state.waker, state.asked_by) = (Some(waker), None);
        let sample = &mut state.sample;
        sample.in_poll = false;
        match (traced, result) {
            (_, Poll::Ready(())) if was_probes_doing => sample.end = Some(End::FinishedWhenTraced),
            (_, Poll::Ready(())) => sample.end = Some(End::Finished),
            (Some((tracer, wakeups, branches)), Poll::Pending) => {
                let trace = Arc::new(Trace::new(wakeups, now));
                let before = sample.trace.replace(Arc::clone(&trace));
                let polls_between = std::mem::take(&mut sample.polls_since_trace);
                let before = before.filter(|_| polls_between <= 1);
                tracer.queue(Unnamed { trace, branches, before });
            }
            (None, Poll::Pending) if current_trace.is_some() => {}
            (None, Poll::Pending) => {
                sample.waiting_since = now;
                if sample.trace.is_some() {
                    sample.polls_since_trace = sample.polls_since_trace.saturating_add(1);
                }
            }
        }
    }

    pub(super) fn end(&self) {
        let _dropped_after_unlocking = {
            let mut state = lock(&self.0);
            state.sample.end.get_or_insert(End::Dropped);
            state.asked_by = None;
            state.waker.take()
        };
    }
}
