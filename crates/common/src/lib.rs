//! The few things that more than one of starvelab's crates needs.

pub mod figures;
pub mod flags;
pub mod metrics;
pub mod runtime;
pub mod spelling;
#[cfg(feature = "testing")]
mod testing;
pub mod tls;

#[cfg(feature = "testing")]
pub use self::testing::{Nats, seeded};
