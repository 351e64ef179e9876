//! Turns samples into findings. The rules read no clock and no file, so recorded samples test them.

mod classified;
mod contention;
mod detection;
mod findings;
mod judge;
mod long_computation;
mod stalls;
mod throttled;
mod workers;

pub use classified::{ClassifiedSample, Stall};
pub use detection::Detection;
pub use findings::Findings;
pub(crate) use judge::Judge;
pub use long_computation::long_computation;
pub use stalls::Stalls;
pub use throttled::Throttled;
pub use workers::Workers;
