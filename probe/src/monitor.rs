//! The probe's core, without a listener.

use std::fmt;
use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

#[cfg(feature = "metrics")]
use prometheus::{Registry, TextEncoder};
use starvelab_inspect::{Diagnosis, Frame, WorkerSample};
use tokio::runtime::Handle;

use crate::error::Error;
use crate::metrics::Metrics;
use crate::pool::Pool;
use crate::requests::{RequestFuture, Routes, Started, Tracked};
use crate::shared::Shared;
use crate::tasks::{self, Tasks};
use crate::threads::lock;
#[cfg(feature = "tower")]
use crate::web::ProbeLayer;
use crate::{watch, watched};

/// Watches the process's Tokio runtimes from threads of its own, until the one that it was given
/// shuts down.
///
/// Use this in place of [`Probe`](crate::Probe) if the service already has an admin server.
/// Run that server outside the watched runtime, or it will hang along with it.
#[derive(Clone)]
pub struct Monitor {
    shared: Arc<Shared>,
    point_at: Option<fn(&Frame) -> bool>,
    #[cfg(feature = "metrics")]
    registry: Registry,
    #[cfg(not(feature = "metrics"))]
    metrics: Arc<Metrics>,
}

/// The options of a [`Monitor`].
#[derive(Debug)]
#[must_use]
pub struct Builder {
    pub(crate) runtime: Handle,
    #[cfg(feature = "metrics")]
    registry: Registry,
    options: watch::Options,
    /// The file that asked for the probe, whose crate is the service's own.
    caller_file: &'static str,
    pub(crate) remote_diagnosis: bool,
}

impl Monitor {
    /// Prepares to watch `runtime`, and the workers of every other runtime in the process.
    #[track_caller]
    pub fn builder(runtime: Handle) -> Builder {
        Builder {
            runtime,
            #[cfg(feature = "metrics")]
            registry: Registry::new(),
            options: watch::Options::default(),
            caller_file: Location::caller().file(),
            remote_diagnosis: false,
        }
    }

    /// The layer that adds route names and request metrics.
    #[cfg(feature = "tower")]
    pub fn layer(&self) -> ProbeLayer {
        self.shared.has_layer.store(true, Relaxed);
        ProbeLayer::new(self.shared.routes)
    }

    /// Watches any future under `name`, which findings show as their `route`. It is `tasks-stuck`
    /// if it waits for a lock, a permit or room in a channel, and gets nowhere.
    ///
    /// Futures may share a name. Each name becomes a label, so keep ids out of it: those past the
    /// first 500 are all `other`.
    pub fn track<F: IntoFuture>(&self, name: impl AsRef<str>, future: F) -> Tracked<F::IntoFuture> {
        Tracked::new(future.into_future(), self.shared.routes.tracked(name.as_ref()))
    }

    /// Watches `future` as the layer does a request, for a protocol other than HTTP. An `Err`
    /// counts as a server error.
    pub fn request<F, T, E>(&self, route: &str, future: F) -> RequestFuture<F>
    where
        F: Future<Output = Result<T, E>>,
    {
        if !self.shared.has_layer.load(Relaxed) {
            self.shared.has_layer.store(true, Relaxed);
        }
        let routes = self.shared.routes;
        RequestFuture::begin(routes, routes.named(route), Started::now(), || future)
    }

    /// Every request and tracked future, by the await at which it waits. This wakes them to find
    /// out, for half a second or, if debug data must be read, up to 2 s. It needs a runtime with a timer.
    pub async fn tasks(&self) -> Tasks {
        tasks::list(self.shared.routes, self.point_at).await
    }

    /// What is wrong right now.
    pub fn diagnosis(&self) -> Diagnosis {
        watched::diagnosis(&self.shared)
    }

    /// The whole registry, in Prometheus's text format.
    #[cfg(feature = "metrics")]
    pub fn metrics_text(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .expect("a registry gathers only named families that have samples")
    }

    /// The probe's metrics, in Prometheus's text format.
    #[cfg(not(feature = "metrics"))]
    pub fn metrics_text(&self) -> String {
        self.metrics.text()
    }

    /// Every worker's state in the latest sample, which is under 100 ms old.
    pub fn workers(&self) -> Vec<WorkerSample> {
        self.shared.latest().workers.clone()
    }

    /// Also watches a thread pool of the service's own.
    pub fn pool(&self, name: impl Into<String>) -> Pool {
        let pool = Pool::new(name.into());
        lock(&self.shared.pools).push(pool.clone());
        pool
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}

impl Builder {
    /// Puts the metrics into `registry`, instead of one of the monitor's own. It leaves out the
    /// `process_*` ones that are there already, so register a process collector first.
    #[cfg(feature = "metrics")]
    pub fn registry(mut self, registry: &Registry) -> Self {
        self.registry = registry.clone();
        self
    }

    /// Names the line of a `worker-busy` finding too. Off by default, because the stack of a
    /// running thread can only be read by sending it a signal.
    pub fn sample_busy_threads(mut self, enabled: bool) -> Self {
        self.options.sample_busy_threads = enabled;
        self
    }

    /// Leaves the process's other runtimes out.
    pub fn only_this_runtime(mut self, enabled: bool) -> Self {
        self.options.only_this_runtime = enabled;
        self
    }

    /// Exempts a route template, such as a long poll's, from `requests-stuck`, or a tracked name
    /// from `tasks-stuck`. A streamed response needs no exemption: its request is over once the
    /// headers are sent.
    pub fn long_lived_route(mut self, template: impl Into<String>) -> Self {
        self.options.long_lived_routes.push(template.into());
        self
    }

    /// Counts a dependency from a registry or from git as the service's own code, so that
    /// findings point into it. Workspace members and path dependencies already count.
    pub fn own_crate(mut self, package: impl Into<String>) -> Self {
        self.options.own_crates.push(package.into());
        self
    }

    /// Points each finding at the innermost frame that `wanted` accepts, if there is one, for a
    /// service that blocks inside a shared helper. The log and the metrics show that line too.
    pub fn point_at(mut self, wanted: fn(&Frame) -> bool) -> Self {
        self.options.point_at = Some(wanted);
        self
    }

    /// Lets [`serve`](Self::serve) show `/diagnosis` and `/tasks`, with their stacks, to any client.
    pub fn allow_remote_diagnosis(mut self, allowed: bool) -> Self {
        self.remote_diagnosis = allowed;
        self
    }

    /// Reads no thread's state or stack, as on systems without `/proc`, so that Linux can test
    /// that.
    #[doc(hidden)]
    pub fn portable(mut self, enabled: bool) -> Self {
        self.options.portable = enabled;
        self
    }

    /// Starts watching. It returns when the probe has read the program's debug data and tested
    /// itself, which takes a few tenths of a second at most in a release build, or after 3 s.
    pub fn start(self) -> Result<Monitor, Error> {
        let shared = Arc::new(Shared {
            routes: Routes::leak(),
            has_layer: AtomicBool::new(false),
            pools: Mutex::default(),
            latest: Mutex::default(),
        });
        let metrics = Metrics::new(Arc::clone(&shared), &self.runtime);
        #[cfg(feature = "metrics")]
        crate::metrics::register(metrics, &self.registry).map_err(Error::Registry)?;
        let point_at = self.options.point_at;
        watch::start(self.runtime, self.options, self.caller_file, Arc::clone(&shared))
            .map_err(Error::Thread)?;
        Ok(Monitor {
            shared,
            point_at,
            #[cfg(feature = "metrics")]
            registry: self.registry,
            #[cfg(not(feature = "metrics"))]
            metrics: Arc::new(metrics),
        })
    }
}
