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
    /// The route that the calling thread is serving, if it is inside the probe's layer or a
    /// tracked future.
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
        OnRoute::new(future, Slot::current().route())
    }
}

pin_project! {
    /// The future of [`Route::carry`]. If it is dropped unfinished, that too belongs to the route.
    pub struct OnRoute<F> {
        // `None` only while it is dropped.
        #[pin]
        inner: Option<F>,
        route: Option<RouteId>,
    }

    impl<F> PinnedDrop for OnRoute<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if let Some(route) = *this.route {
                Route(route).scope(|| this.inner.set(None));
            }
        }
    }
}

impl<F> OnRoute<F> {
    #[inline]
    pub(crate) fn new(inner: F, route: Option<RouteId>) -> Self {
        Self { inner: Some(inner), route }
    }

    #[cfg(feature = "tower")]
    pub(crate) fn inner(&self) -> &F {
        self.inner.as_ref().expect("not dropped")
    }

    #[inline]
    pub(crate) fn scope<T>(self: Pin<&mut Self>, work: impl FnOnce(Pin<&mut F>) -> T) -> T {
        let this = self.project();
        let _entered = this.route.map(|route| Slot::current().enter(route));
        work(this.inner.as_pin_mut().expect("not dropped"))
    }
}

impl<F: Future> Future for OnRoute<F> {
    type Output = F::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let poll = self.as_mut().scope(|future| future.poll(cx));
        if poll.is_ready() {
            *self.project().route = None;
        }
        poll
    }
}
