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
mod requests;
mod rules;
mod slots;
mod stacks;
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

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, ..Default::default() }
}
