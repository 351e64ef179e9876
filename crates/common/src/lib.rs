//! The few things that more than one of starvelab's crates needs.

pub mod figures;
pub mod flags;
#[cfg(feature = "server")]
pub mod headers;
#[cfg(feature = "server")]
pub mod metrics;
#[cfg(feature = "server")]
pub mod runtime;
pub mod spelling;
pub mod terminal;
#[cfg(feature = "testing")]
mod testing;
#[cfg(feature = "server")]
pub mod tls;

#[cfg(feature = "testing")]
pub use self::testing::{Nats, seeded};
