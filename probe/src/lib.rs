//! Finds what starves a Tokio service.

#![allow(dead_code, unused_imports)]
mod diagnosis;
mod error;
mod metrics;
mod monitor;
mod platform;
mod pool;
mod requests;
mod slots;
mod watch;

pub use diagnosis::{Diagnosis, Finding, Frame, Kind, Wait, WorkerSample, WorkerState};
pub use error::Error;
pub use monitor::{Builder, Monitor};
pub use pool::{Pool, PoolThread, Working};
pub use requests::{OnRoute, ProbeLayer, ProbeService, ResponseFuture, Route};
