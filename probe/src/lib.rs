#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![expect(clippy::disallowed_methods, reason = "the probe waits only on threads of its own")]
mod diagnosis;
mod error;
mod host;
mod metrics;
mod monitor;
mod platform;
mod pool;
mod probe;
mod rate_limit;
mod requests;
mod rules;
mod samples;
mod shared;
mod slots;
mod stacks;
#[cfg(test)]
mod testing;
mod threads;
mod watch;

pub use diagnosis::{Diagnosis, Finding, Frame, Kind, Wait, WorkerSample, WorkerState};
pub use error::Error;
#[doc(hidden)]
pub use host::HostHeader;
pub use monitor::{Builder, Monitor};
pub use pool::{Pool, PoolThread, Working};
pub use probe::Probe;
pub use requests::{OnRoute, ProbeLayer, ProbeService, ResponseFuture, Route};
#[cfg(all(fuzzing, target_os = "linux", target_arch = "x86_64"))]
pub use stacks::native::fuzz::fuzz_parsers;
