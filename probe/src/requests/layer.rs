//! The tower layer, its service and its future.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::extract::MatchedPath;
use http::{Request, Response};
use pin_project_lite::pin_project;
use tokio_metrics::Instrumented;
use tower_layer::Layer;
use tower_service::Service;

use super::clock::Started;
use super::handover;
use super::stats::{InFlight, Outcome};
use super::table::Routes;
use crate::samples::RouteId;
use crate::slots::Slot;

/// The label of requests that matched no route. A raw path would let clients invent labels.
const UNMATCHED: &str = "unmatched";

/// Adds route names to findings, and request metrics. Give it to axum's `Router::layer`, after
/// the routes.
#[derive(Clone, Copy)]
pub struct ProbeLayer {
    pub(crate) routes: &'static Routes,
}

impl fmt::Debug for ProbeLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProbeLayer").finish_non_exhaustive()
    }
}

impl<S> Layer<S> for ProbeLayer {
    type Service = ProbeService<S>;

    fn layer(&self, inner: S) -> ProbeService<S> {
        ProbeService { inner, layer: *self }
    }
}

/// The service of [`ProbeLayer`].
#[derive(Clone, Debug)]
pub struct ProbeService<S> {
    inner: S,
    layer: ProbeLayer,
}

impl<S, In, Out> Service<Request<In>> for ProbeService<S>
where
    S: Service<Request<In>, Response = Response<Out>>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline]
    fn call(&mut self, request: Request<In>) -> Self::Future {
        let routes = self.layer.routes;
        let matched = request.extensions().get::<MatchedPath>();
        let stats = routes.named(matched.map_or(UNMATCHED, MatchedPath::as_str));
        let started = Started::now();
        let in_flight = Some(stats.begin(started));
        let _entered = Slot::current().enter(stats.route);
        ResponseFuture {
            inner: if started.is_sampled() {
                let future = Box::pin(routes.tasks.instrument(self.inner.call(request)));
                Inner::Sampled { future }
            } else {
                Inner::Plain { future: self.inner.call(request) }
            },
            route: stats.route,
            in_flight,
        }
    }
}

pin_project! {
    /// The future of [`ProbeService`].
    pub struct ResponseFuture<F> {
        #[pin]
        inner: Inner<F>,
        route: RouteId,
        in_flight: Option<InFlight>,
    }
}

pin_project! {
    #[project = Projected]
    enum Inner<F> {
        Plain { #[pin] future: F },
        Sampled { future: Pin<Box<Instrumented<F>>> },
    }
}

impl<F, Out, E> Future for ResponseFuture<F>
where
    F: Future<Output = Result<Response<Out>, E>>,
{
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _entered = Slot::current().enter(*this.route);
        let poll = match this.inner.project() {
            Projected::Plain { future } => future.poll(cx),
            Projected::Sampled { future } => {
                handover::watch();
                future.as_mut().poll(cx)
            }
        };
        if let Poll::Ready(result) = &poll
            && let Some(mut request) = this.in_flight.take()
        {
            request.outcome = match result.as_ref().map(Response::status) {
                Ok(status) if status.is_client_error() => Outcome::ClientError,
                Ok(status) if !status.is_server_error() => Outcome::Ok,
                _ => Outcome::ServerError,
            };
        }
        poll
    }
}
