#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![expect(clippy::disallowed_methods, reason = "the probe waits only on threads of its own")]
mod error;
mod host;
mod metrics;
mod monitor;
mod platform;
mod pool;
mod probe;
mod requests;
mod rules;
mod samples;
mod shared;
mod slots;
#[cfg(test)]
mod testing;
mod threads;
mod watch;

pub use error::Error;
#[doc(hidden)]
pub use host::HostHeader;
#[doc(hidden)]
pub use metrics::inspected_metrics;
pub use monitor::{Builder, Monitor};
pub use pool::{Pool, PoolThread, Working};
pub use probe::Probe;
pub use requests::{OnRoute, ProbeLayer, ProbeService, ResponseFuture, Route};
pub use starvelab_inspect::{
    Diagnosis, Finding, Frame, Kind, Note, Wait, WorkerSample, WorkerState,
};
