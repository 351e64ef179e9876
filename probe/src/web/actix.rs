//! The layer as actix-web middleware.

use std::future::{Ready, ready};
use std::pin::Pin;
use std::task::{Context, Poll};

use actix_web::Error;
use actix_web::body::{BodySize, MessageBody};
use actix_web::dev::{Service, ServiceRequest, ServiceResponse, Transform, forward_ready};
use actix_web::web::Bytes;
use pin_project_lite::pin_project;

use super::body::RouteBody;
use super::layer::ProbeLayer;
use super::naming::UNMATCHED;
use crate::requests::{Outcome, RequestFuture, Routes, Started};
use crate::samples::RouteId;

impl<S, B> Transform<S, ServiceRequest> for ProbeLayer
where
    S: Service<ServiceRequest, Response = ServiceResponse<B>, Error = Error>,
{
    type Response = ServiceResponse<RouteBody<B>>;
    type Error = Error;
    type Transform = Middleware<S>;
    type InitError = ();
    type Future = Ready<Result<Middleware<S>, ()>>;

    fn new_transform(&self, inner: S) -> Self::Future {
        ready(Ok(Middleware { inner, routes: self.routes }))
    }
}

pub struct Middleware<S> {
    inner: S,
    routes: &'static Routes,
}

impl<S, B> Service<ServiceRequest> for Middleware<S>
where
    S: Service<ServiceRequest, Response = ServiceResponse<B>, Error = Error>,
{
    type Response = ServiceResponse<RouteBody<B>>;
    type Error = Error;
    type Future = MiddlewareFuture<S::Future>;

    forward_ready!(inner);

    fn call(&self, request: ServiceRequest) -> Self::Future {
        let stats = self.routes.named(request.match_pattern().as_deref().unwrap_or(UNMATCHED));
        let request =
            RequestFuture::begin(self.routes, stats, Started::now(), || self.inner.call(request));
        MiddlewareFuture { request, route: stats.route }
    }
}

pin_project! {
    pub struct MiddlewareFuture<F> {
        #[pin]
        request: RequestFuture<F>,
        route: RouteId,
    }
}

impl<F: Future<Output = Result<ServiceResponse<B>, Error>>, B> Future for MiddlewareFuture<F> {
    type Output = Result<ServiceResponse<RouteBody<B>>, Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let poll = this.request.poll_with(cx, |result| {
            let status = match result {
                Ok(response) => response.status(),
                Err(error) => error.as_response_error().status_code(),
            };
            Outcome::of_http_status(status.as_u16())
        });
        poll.map_ok(|response| response.map_body(|_, body| RouteBody::new(body, *this.route)))
    }
}

impl<B: MessageBody> MessageBody for RouteBody<B> {
    type Error = B::Error;

    fn size(&self) -> BodySize {
        self.inner().size()
    }

    fn poll_next(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, B::Error>>> {
        self.poll_with(|body| body.poll_next(cx))
    }
}
