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

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let Some(listed) = this.listed else {
            let poll = this.future.poll(cx);
            if poll.is_pending() {
                *this.listed = Some(this.waiters.add(Some(cx.waker())));
            }
            return poll;
        };
        let mut output = None;
        listed.waiter.poll(cx, &mut |cx| this.future.as_mut().poll(cx).map(|it| output = Some(it)));
        let Some(output) = output else { return Poll::Pending };
        *this.listed = None;
        Poll::Ready(output)
    }
}
