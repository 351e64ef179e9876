//! A future that the probe can find and trace.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::waiters::{Listed, Waiters};

pin_project! {
    pub(crate) struct Traceable<F> {
        #[pin]
        future: F,
        waiters: &'static Waiters,
        listed: Option<Listed>,
    }
}

impl<F> Traceable<F> {
    /// Joins `waiters` when it first has to wait, so that one that never does costs nothing.
    #[inline]
    pub fn listed_once_pending(future: F, waiters: &'static Waiters) -> Self {
        Self { future, waiters, listed: None }
    }

    pub fn listed(future: F, waiters: &'static Waiters) -> Self {
        Self { future, waiters, listed: Some(waiters.add(None)) }
    }
}

impl<F: Future> Future for Traceable<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if let Some(listed) = this.listed {
            return poll_listed(this.future, listed, cx);
        }
        let poll = this.future.poll(cx);
        if poll.is_pending() {
            *this.listed = Some(this.waiters.add(Some(cx.waker())));
        }
        poll
    }
}

#[inline(never)]
fn poll_listed<F: Future>(
    mut future: Pin<&mut F>,
    listed: &Listed,
    cx: &mut Context<'_>,
) -> Poll<F::Output> {
    let mut output = Poll::Pending;
    listed.waiter.poll(cx, &mut |cx| future.as_mut().poll(cx).map(|it| output = Poll::Ready(it)));
    output
}
