#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![expect(clippy::disallowed_methods, reason = "the probe waits only on threads of its own")]
mod awaits;
mod error;
mod listener;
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
mod tasks;
#[cfg(test)]
mod testing;
mod threads;
mod watch;
mod watched;
#[cfg(feature = "tower")]
mod web;

pub use error::Error;
#[doc(hidden)]
pub use listener::HostHeader;
#[doc(hidden)]
#[cfg(feature = "metrics")]
pub use metrics::inspected_metrics;
pub use monitor::{Builder, Monitor};
pub use pool::{Pool, PoolThread, Working};
pub use probe::Probe;
pub use requests::{OnRoute, RequestFuture, Route, Tracked};
pub use starvelab_inspect::{
    Diagnosis, Finding, Frame, Kind, Note, Wait, WorkerSample, WorkerState,
};
pub use tasks::{TaskGroup, Tasks};
#[cfg(feature = "tower")]
pub use web::{ProbeLayer, ProbeService, ResponseFuture, RouteBody, SameBodies, WrappedBodies};
