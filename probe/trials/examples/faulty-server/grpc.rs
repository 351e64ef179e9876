//! A tonic server with one service, written by hand in place of generated code.

use std::convert::Infallible;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::http::{Request, Response};
use futures_util::future::BoxFuture;
use starvelab_probe::ProbeLayer;
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::server::NamedService;
use tonic::transport::{Error, Server};

pub async fn serve(listener: TcpListener, layer: ProbeLayer) -> Result<(), Error> {
    let mut server = Server::builder().accept_http1(true).layer(layer.wrap_bodies());
    let connections = tonic::transport::server::TcpIncoming::from(listener);
    server.add_service(Orders).serve_with_incoming(connections).await
}

#[derive(Clone)]
struct Orders;

impl NamedService for Orders {
    const NAME: &str = "shop.Orders";
}

impl tower::Service<Request<Body>> for Orders {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(async move {
            if request.uri().path().ends_with("/Get") {
                std::thread::sleep(Duration::from_secs(3600)); // rpc
            }
            Ok(Response::new(Body::new(crate::awaits::streams_and_blocks().await)))
        })
    }
}
