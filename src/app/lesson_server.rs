//! The server that starves.

use std::convert::Infallible;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use http::Request;
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use starvelab_probe::Monitor;
use tower::Service as _;

use crate::http::{Problem, guard};
use crate::lab::executor::Executor;

pub fn service(
    lessons: Router,
    executor: Executor,
    monitor: &Monitor,
    control_port: u16,
) -> impl Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send + 'static>
+ Clone
+ use<> {
    let plain = lessons
        .fallback(Problem::no_such_route)
        .method_not_allowed_fallback(Problem::wrong_method)
        .layer(monitor.layer())
        .with_state(());
    // Middleware costs every request about 5%, so only those from a browser go through the guard.
    let guarded = plain.clone().layer(from_fn_with_state(control_port, guard::server));
    service_fn(move |request: Request<Incoming>| {
        let router = if guard::is_from_a_browser(request.headers()) { &guarded } else { &plain };
        executor.run(router.clone().call(request))
    })
}
