#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![expect(clippy::disallowed_methods, reason = "the probe waits only on threads of its own")]
mod diagnosis;
mod error;
mod metrics;
mod monitor;
mod platform;
mod pool;
mod probe;
mod requests;
mod rules;
mod slots;
mod stacks;
mod watch;

pub use diagnosis::{Diagnosis, Finding, Frame, Kind, Wait, WorkerSample, WorkerState};
pub use error::Error;
pub use monitor::{Builder, Monitor};
pub use pool::{Pool, PoolThread, Working};
pub use probe::Probe;
pub use requests::{OnRoute, ProbeLayer, ProbeService, ResponseFuture, Route};
