//! The probe's metrics. The feature `metrics` adds those that need other crates.

mod family;
mod gather;
mod process;
#[cfg(feature = "metrics")]
mod registry;
mod requests;
#[cfg(feature = "metrics")]
mod runtime;
#[cfg(any(test, not(feature = "metrics")))]
mod text;
mod watch;

pub(crate) use gather::Metrics;
#[cfg(feature = "metrics")]
pub use registry::inspected_metrics;
#[cfg(feature = "metrics")]
pub(crate) use registry::register;
