//! The tower layer, its service and its future.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use http::request::Parts;
use http::{Request, Response};
use pin_project_lite::pin_project;
use tower_layer::Layer;
use tower_service::Service;

use super::body::{Answered, Bodies, SameBodies, WrappedBodies};
use super::naming::{Protocol, RouteName, custom_route, route_of};
use crate::requests::{Outcome, RequestFuture, Routes, Started};

/// Adds route names to findings, finds requests that are stuck, and counts them all.
///
/// Give it to axum's `Router::layer`, after the routes, to tonic's `Server::layer`, or to any other
/// tower service over HTTP. With the feature `actix-web`, give it to `App::wrap`.
#[derive(Clone, Copy)]
pub struct ProbeLayer<B = SameBodies> {
    pub(super) routes: &'static Routes,
    route_name: Option<RouteName>,
    bodies: PhantomData<B>,
}

impl ProbeLayer {
    pub(crate) fn new(routes: &'static Routes) -> Self {
        Self { routes, route_name: None, bodies: PhantomData }
    }

    /// Makes response bodies of any type belong to their route, by putting each into a
    /// [`RouteBody`](crate::RouteBody). axum's and actix-web's do so without this.
    pub fn wrap_bodies(self) -> ProbeLayer<WrappedBodies> {
        ProbeLayer { routes: self.routes, route_name: self.route_name, bodies: PhantomData }
    }
}

impl<B> ProbeLayer<B> {
    /// Names the routes of a tower service. Each name becomes a label, so return a template, and
    /// never what the client sent. `None` leaves the request to the probe's own naming.
    pub fn route_names(self, name: fn(&Parts) -> Option<&str>) -> Self {
        Self { route_name: Some(name), ..self }
    }
}

impl<B> fmt::Debug for ProbeLayer<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProbeLayer").finish_non_exhaustive()
    }
}

impl<S, B: Copy> Layer<S> for ProbeLayer<B> {
    type Service = ProbeService<S, B>;

    fn layer(&self, inner: S) -> Self::Service {
        ProbeService { inner, layer: *self }
    }
}

/// The service of [`ProbeLayer`].
#[derive(Clone, Debug)]
pub struct ProbeService<S, B = SameBodies> {
    inner: S,
    layer: ProbeLayer<B>,
}

impl<S, B, In, Out> Service<Request<In>> for ProbeService<S, B>
where
    S: Service<Request<In>, Response = Response<Out>>,
    B: Bodies<Out>,
{
    type Response = Response<B::Body>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future, B>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline]
    fn call(&mut self, mut request: Request<In>) -> Self::Future {
        let routes = self.layer.routes;
        let custom =
            self.layer.route_name.and_then(|name| custom_route(&mut request, name, routes));
        let (stats, protocol) = custom.unwrap_or_else(|| route_of(&request, routes));
        let started = Started::now();
        ResponseFuture {
            request: RequestFuture::begin(routes, stats, started, || self.inner.call(request)),
            protocol,
            answered: Answered { route: stats.route, is_sampled: started.is_sampled() },
            bodies: PhantomData,
        }
    }
}

pin_project! {
    /// The future of [`ProbeService`].
    pub struct ResponseFuture<F, B = SameBodies> {
        #[pin]
        request: RequestFuture<F>,
        protocol: Protocol,
        answered: Answered,
        bodies: PhantomData<B>,
    }
}

impl<F, B, Out, E> Future for ResponseFuture<F, B>
where
    F: Future<Output = Result<Response<Out>, E>>,
    B: Bodies<Out>,
{
    type Output = Result<Response<B::Body>, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let poll = this.request.poll_with(cx, |result| match result {
            Ok(response) => this.protocol.answered(response),
            Err(_) => Outcome::ServerError,
        });
        B::wrap(poll, *this.answered)
    }
}
