//! One request, of any protocol: it is counted, runs on behalf of its route, and can be traced.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
#[cfg(feature = "metrics")]
use tokio_metrics::Instrumented;

use super::clock::Started;
use super::handover;
use super::route::OnRoute;
use super::stats::{InFlight, Outcome, RouteStats};
use super::table::Routes;
use crate::awaits::Traceable;
use crate::slots::Slot;

pin_project! {
    /// The future of [`Monitor::request`](crate::Monitor::request).
    #[must_use = "a future does nothing until it is awaited or spawned"]
    pub struct RequestFuture<F> {
        #[pin]
        handler: OnRoute<Handler<Traceable<F>>>,
        in_flight: Option<InFlight>,
    }
}

pin_project! {
    #[project = Projected]
    enum Handler<F> {
        Plain { #[pin] future: F },
        Sampled { future: Pin<Box<Instrumented<F>>> },
    }
}

#[cfg(not(feature = "metrics"))]
type Instrumented<F> = F;

impl<F> RequestFuture<F> {
    /// Making the future, with `call`, is already part of the request. A handler's future is large,
    /// and copying it is much of the layer's cost, so the usual path has a return of its own.
    #[inline(always)]
    pub(crate) fn begin(
        routes: &Routes,
        stats: &'static RouteStats,
        started: Started,
        call: impl FnOnce() -> F,
    ) -> Self {
        let (in_flight, route) = (Some(stats.begin(started)), Some(stats.route));
        let _entered = Slot::current().enter(stats.route);
        if started.is_sampled() {
            let future = Traceable::listed_once_pending(call(), &stats.waiters);
            return Self {
                handler: OnRoute::new(Handler::sampled(future, routes), route),
                in_flight,
            };
        }
        let future = Traceable::listed_once_pending(call(), &stats.waiters);
        Self { handler: OnRoute::new(Handler::Plain { future }, route), in_flight }
    }
}

impl<F: Future> RequestFuture<F> {
    #[inline]
    pub(crate) fn poll_with(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        outcome: impl FnOnce(&F::Output) -> Outcome,
    ) -> Poll<F::Output> {
        let this = self.project();
        let poll = this.handler.poll(cx);
        if let Poll::Ready(output) = &poll
            && let Some(mut request) = this.in_flight.take()
        {
            request.outcome = outcome(output);
        }
        poll
    }
}

impl<F: Future<Output = Result<T, E>>, T, E> Future for RequestFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.poll_with(cx, |result| result.as_ref().map_or(Outcome::ServerError, |_| Outcome::Ok))
    }
}

impl<F> Handler<F> {
    #[cold]
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    fn sampled(future: F, routes: &Routes) -> Self {
        #[cfg(feature = "metrics")]
        let future = routes.tasks.instrument(future);
        Self::Sampled { future: Box::pin(future) }
    }
}

impl<F: Future> Future for Handler<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        match self.project() {
            Projected::Plain { future } => future.poll(cx),
            Projected::Sampled { future } => {
                handover::watch();
                future.as_mut().poll(cx)
            }
        }
    }
}
