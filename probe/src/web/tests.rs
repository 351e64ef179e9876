use std::convert::Infallible;
use std::future::{Ready, ready};
use std::pin::{Pin, pin};
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};

use http::{Request, Response};
use http_body::{Body, Frame};
use tower_layer::Layer;
use tower_service::Service;

use super::ProbeLayer;
use crate::requests::{Outcome, Route, Routes};

/// Fails with the status in the method's name, as in `/a.B/Status14`, and has only `a.B`.
struct Rpcs(mpsc::Sender<Option<Route>>);

/// Tells the route in which it is polled, and that in which it is dropped.
struct Telling(mpsc::Sender<Option<Route>>);

impl Service<Request<()>> for Rpcs {
    type Response = Response<Telling>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<()>) -> Self::Future {
        let _ = self.0.send(Route::current());
        let response = match request.uri().path() {
            page if page.starts_with("/fallback.") => Response::builder(),
            guarded if guarded.starts_with("/guarded.") => {
                Response::builder().header("grpc-status", "16")
            }
            path => Response::builder()
                .header("grpc-status", path.strip_prefix("/a.B/Status").unwrap_or("12")),
        };
        ready(Ok(response.body(Telling(self.0.clone())).unwrap()))
    }
}

impl Body for Telling {
    type Data = &'static [u8];
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Infallible>>> {
        let _ = self.0.send(Route::current());
        Poll::Pending
    }
}

impl Drop for Telling {
    fn drop(&mut self) {
        let _ = self.0.send(Route::current());
    }
}

fn call<S: Service<Request<()>>>(service: &mut S, path: &str, content_type: &str) -> S::Response {
    let request = Request::post(path).header("content-type", content_type).body(()).unwrap();
    match pin!(service.call(request)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(response)) => response,
        _ => panic!("no response"),
    }
}

fn count(routes: &Routes, name: &str, outcome: Outcome) -> Option<u64> {
    Some(routes.get(name)?.totals().count(outcome))
}

#[test]
fn an_rpc_is_named_by_its_path_and_judged_by_its_status() {
    let routes = Routes::leak();
    let mut service = ProbeLayer::new(routes).layer(Rpcs(mpsc::channel().0));
    for (name, outcome) in [
        ("/a.B/Status0", Outcome::Ok),
        ("/a.B/Status5", Outcome::ClientError),
        ("/a.B/Status14", Outcome::ServerError),
    ] {
        call(&mut service, name, "application/grpc+proto");
        assert_eq!(count(routes, name, outcome), Some(1), "{name}");
    }
    call(&mut service, "/orders/7", "application/json");
    call(&mut service, "/a.B/%22", "application/grpc");
    assert_eq!(count(routes, "unmatched", Outcome::Ok), Some(2));
}

#[test]
fn invented_rpcs_do_not_crowd_out_real_ones() {
    let routes = Routes::leak();
    let mut service = ProbeLayer::new(routes).layer(Rpcs(mpsc::channel().0));
    for n in 0..2000 {
        let package = ["invented", "fallback", "guarded"][n % 3];
        call(&mut service, &format!("/{package}.Service/Call{n}"), "application/grpc");
    }
    for _ in 0..2 {
        call(&mut service, "/a.B/Status0", "application/grpc");
    }
    assert!(routes.iter().count() < 20);
    assert_eq!(count(routes, "/a.B/Status0", Outcome::Ok), Some(1));
}

#[test]
fn a_service_names_its_own_routes_and_their_bodies_belong_to_them() {
    let (routes, (tell, told)) = (Routes::leak(), mpsc::channel());
    let layer = ProbeLayer::new(routes).route_names(|request| {
        request.uri.path().starts_with("/orders/").then_some("/orders/{id}")
    });
    let mut service = layer.wrap_bodies().layer(Rpcs(tell));
    let mut body = call(&mut service, "/orders/7", "text/plain").into_body();
    let _ = Pin::new(&mut body).poll_frame(&mut Context::from_waker(Waker::noop()));
    drop(body);
    let route = routes.get("/orders/{id}").unwrap().route;
    assert_eq!(told.try_iter().flatten().count(), 3, "the call, the poll and the drop");
    assert_eq!((routes.iter().count(), routes.template(route)), (1, Some("/orders/{id}")));
}
