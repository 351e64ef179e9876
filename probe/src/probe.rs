//! The monitor with a listener of its own.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt;
use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};
use std::time::Duration;

use http::{Method, Request, Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::runtime::{self, Handle};

use crate::error::Error;
use crate::host::HostHeader;
use crate::monitor::{Builder, Monitor};
use crate::requests::ProbeLayer;
use crate::threads;

const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// The listener must not use up the service's file descriptors.
const MAX_CONNECTIONS: usize = 128;

/// Watches the current runtime, and serves `/metrics` and `/diagnosis` from a thread of its own.
///
/// Dropping it stops nothing: the probe runs for as long as the runtime does.
#[derive(Clone, Debug)]
pub struct Probe {
    monitor: Monitor,
    address: SocketAddr,
}

impl Probe {
    /// Starts with the default options; [`Builder::serve`] takes others.
    ///
    /// Call it before the service takes traffic: like [`Builder::start`], it waits for a self-test.
    #[track_caller]
    pub fn start(address: impl ToSocketAddrs + fmt::Debug) -> Result<Self, Error> {
        let runtime = Handle::try_current().map_err(|_| Error::NoRuntime)?;
        Monitor::builder(runtime).serve(address)
    }

    /// The layer that adds route names and request metrics.
    pub fn layer(&self) -> ProbeLayer {
        self.monitor.layer()
    }

    /// Where it listens.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The core, to read the diagnosis in process or to add a pool.
    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }
}

impl Builder {
    /// Starts watching, and serves `/metrics` and `/diagnosis` on `address`.
    pub fn serve(self, address: impl ToSocketAddrs + fmt::Debug) -> Result<Probe, Error> {
        let listen = || {
            let listener = TcpListener::bind(&address)?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listen().map_err(|cause| Error::Listen {
            address: format!("{address:?}").replace('"', ""),
            cause,
        })?;
        let allow_remote = self.remote_diagnosis;
        let watched = self.runtime.clone();
        let monitor = self.start()?;
        // Only the runtime's shutdown ends this task. The port then closes, so that it
        // does not go on reporting no findings.
        let shut_down = watched.spawn(std::future::pending::<()>());
        let served = monitor.clone();
        threads::spawn("probe-http", move || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build();
            let serving = async {
                let listener = tokio::net::TcpListener::from_std(listener)?;
                tokio::spawn(serve(listener, served, allow_remote));
                shut_down.await.ok();
                Ok(())
            };
            if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serving)) {
                tracing::warn!(target: "starvelab_probe", "cannot serve {address}: {error}");
            }
        })
        .map_err(Error::Thread)?;

        Ok(Probe { monitor, address })
    }
}

async fn serve(listener: tokio::net::TcpListener, monitor: Monitor, allow_remote: bool) {
    let mut connections = VecDeque::<tokio::task::JoinHandle<_>>::new();
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MAX_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        let _ = stream.set_nodelay(true);
        let monitor = monitor.clone();
        let service = service_fn(move |request| {
            let trusted = allow_remote || is_local(peer.ip(), &request);
            std::future::ready(Ok::<_, Infallible>(respond(&request, &monitor, trusted)))
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
        connections.push_back(tokio::spawn(http.serve_connection(TokioIo::new(stream), service)));
    }
}

fn respond<B>(request: &Request<B>, monitor: &Monitor, trusted: bool) -> Response<String> {
    const TEXT: &str = "text/plain; charset=utf-8";
    let (status, content_type, body) = match request.uri().path() {
        _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
            (StatusCode::METHOD_NOT_ALLOWED, TEXT, "Only GET is served.\n".into())
        }
        "/metrics" => (StatusCode::OK, prometheus::TEXT_FORMAT, monitor.metrics_text()),
        "/diagnosis" if trusted => {
            let json = serde_json::to_string_pretty(&monitor.diagnosis()).expect("plain data");
            (StatusCode::OK, "application/json", json + "\n")
        }
        "/diagnosis" => {
            let why = "/diagnosis shows stacks, so it answers only loopback clients that ask for localhost or an IP address. To change that, start the probe with allow_remote_diagnosis(true).\n";
            (StatusCode::FORBIDDEN, TEXT, why.into())
        }
        _ => (StatusCode::NOT_FOUND, TEXT, "Try /diagnosis or /metrics.\n".into()),
    };
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, content_type);
    response.header(header::ALLOW, "GET, HEAD").body(body).expect("constant headers")
}

fn is_local<B>(peer: IpAddr, request: &Request<B>) -> bool {
    peer.to_canonical().is_loopback() && HostHeader::of(request.headers()) != HostHeader::OtherName
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_clients_that_name_no_site_are_local() {
        let local = |peer: &str, host: &str| {
            let request = Request::builder().header(header::HOST, host).body(()).unwrap();
            is_local(peer.parse().unwrap(), &request)
        };
        assert!(local("127.0.0.1", "127.0.0.1:9464"));
        assert!(local("::ffff:127.0.0.1", "LOCALHOST"));
        assert!(local("::1", "[::1]:9464"));
        assert!(!local("192.0.2.7", "localhost"));
        assert!(!local("127.0.0.1", "site.example:9464"));
    }
}
