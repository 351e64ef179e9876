use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::samples::RouteId;
use crate::slots::Slot;

/// The route of a request, to carry onto another task or thread so that findings there name it.
///
/// ```
/// # async fn work() {}
/// # async fn handler() {
/// tokio::spawn(starvelab_probe::Route::carry(work()));
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route(RouteId);

impl Route {
    /// The route that the calling thread is serving, if it is inside the probe's layer.
    #[inline]
    pub fn current() -> Option<Self> {
        Slot::current().route().map(Self)
    }

    /// Runs `work` on behalf of this route.
    #[inline]
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        let _entered = Slot::current().enter(self.0);
        work()
    }

    /// Makes `future` run on behalf of the [current](Self::current) route, wherever it is polled.
    pub fn carry<F: Future>(future: F) -> OnRoute<F> {
        OnRoute { future, route: Self::current() }
    }
}

pin_project! {
    /// The future of [`Route::carry`].
    pub struct OnRoute<F> {
        #[pin]
        future: F,
        route: Option<Route>,
    }
}

impl<F: Future> Future for OnRoute<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        match *this.route {
            Some(route) => route.scope(|| this.future.poll(cx)),
            None => this.future.poll(cx),
        }
    }
}
