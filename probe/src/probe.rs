//! The monitor with a listener of its own.

use std::fmt;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use tokio::runtime::{self, Handle};

use crate::error::Error;
use crate::listener::serve;
use crate::monitor::{Builder, Monitor};
use crate::requests::Tracked;
use crate::threads;
#[cfg(feature = "tower")]
use crate::web::ProbeLayer;

/// Watches the current runtime, and serves `/metrics`, `/diagnosis` and `/tasks` from a thread of its own.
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
    #[cfg(feature = "tower")]
    pub fn layer(&self) -> ProbeLayer {
        self.monitor.layer()
    }

    /// Watches any future under `name`: see [`Monitor::track`].
    pub fn track<F: IntoFuture>(&self, name: impl AsRef<str>, future: F) -> Tracked<F::IntoFuture> {
        self.monitor.track(name, future)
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
    /// Starts watching, and serves `/metrics`, `/diagnosis` and `/tasks` on `address`.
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
