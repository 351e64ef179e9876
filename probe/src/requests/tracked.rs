use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::handover;
use super::route::OnRoute;
use super::stats::RouteStats;
use crate::awaits::Traceable;

pin_project! {
    /// The future of [`Monitor::track`](crate::Monitor::track).
    #[must_use = "a future does nothing until it is awaited or spawned"]
    pub struct Tracked<F> {
        #[pin]
        future: OnRoute<Traceable<F>>,
    }
}

impl<F> Tracked<F> {
    pub(crate) fn new(future: F, stats: &'static RouteStats) -> Self {
        Self { future: OnRoute::new(Traceable::listed(future, &stats.waiters), Some(stats.route)) }
    }
}

impl<F: Future> Future for Tracked<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.scope(|future| {
            handover::watch_if_sampled();
            future.poll(cx)
        })
    }
}
