//! A response's body, which is produced after its request is over, and still belongs to the route.

use std::pin::Pin;
use std::task::{Context, Poll};

use http::Response;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;

use crate::requests::{OnRoute, handover};
use crate::samples::RouteId;

pin_project! {
    /// A response body that is polled, and dropped, on behalf of its route.
    pub struct RouteBody<B> {
        #[pin]
        body: OnRoute<B>,
    }
}

impl<B> RouteBody<B> {
    pub(super) fn new(body: B, route: RouteId) -> Self {
        Self { body: OnRoute::new(body, Some(route)) }
    }

    pub(super) fn inner(&self) -> &B {
        self.body.inner()
    }

    pub(super) fn poll_with<T>(self: Pin<&mut Self>, poll: impl FnOnce(Pin<&mut B>) -> T) -> T {
        self.project().body.scope(|body| {
            handover::watch_if_sampled();
            poll(body)
        })
    }
}

impl<B: Body> Body for RouteBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        self.poll_with(|body| body.poll_frame(cx))
    }

    fn is_end_stream(&self) -> bool {
        self.inner().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner().size_hint()
    }
}

/// It is passed whole, as taking it apart would copy the response.
type Polled<B, E> = Poll<Result<Response<B>, E>>;

/// What a layer does with the bodies of responses.
pub trait Bodies<B> {
    type Body;

    fn wrap<E>(poll: Polled<B, E>, answered: Answered) -> Polled<Self::Body, E>;
}

#[derive(Clone, Copy)]
pub struct Answered {
    pub(super) route: RouteId,
    #[cfg_attr(not(feature = "axum"), expect(dead_code))]
    pub(super) is_sampled: bool,
}

/// Marks a layer that keeps the type of each response. Only axum's body can hold a [`RouteBody`].
#[derive(Clone, Copy, Debug)]
pub struct SameBodies;

impl<B: 'static> Bodies<B> for SameBodies {
    type Body = B;

    #[cfg(feature = "axum")]
    #[inline]
    fn wrap<E>(mut poll: Polled<B, E>, answered: Answered) -> Polled<B, E> {
        // Wrapping allocates, and a body of known length is nearly always in memory already.
        if let Poll::Ready(Ok(response)) = &mut poll
            && let Some(body) =
                <dyn std::any::Any>::downcast_mut::<axum::body::Body>(response.body_mut())
            && (answered.is_sampled || body.size_hint().exact().is_none())
        {
            *body = axum::body::Body::new(RouteBody::new(std::mem::take(body), answered.route));
        }
        poll
    }

    #[cfg(not(feature = "axum"))]
    fn wrap<E>(poll: Polled<B, E>, _: Answered) -> Polled<B, E> {
        poll
    }
}

/// Marks a layer that puts every response's body into a [`RouteBody`].
#[derive(Clone, Copy, Debug)]
pub struct WrappedBodies;

impl<B> Bodies<B> for WrappedBodies {
    type Body = RouteBody<B>;

    #[inline]
    fn wrap<E>(poll: Polled<B, E>, answered: Answered) -> Polled<RouteBody<B>, E> {
        poll.map_ok(|response| response.map(|body| RouteBody::new(body, answered.route)))
    }
}
