//! What runs on a request's own thread. One that never waits takes no lock, and allocates only if it
//! is its route's first, or among the few that are sampled for task metrics.

mod clock;
pub(crate) mod handover;
mod request;
mod route;
mod stats;
mod table;
mod tracked;

pub(crate) use clock::Started;
pub use request::RequestFuture;
pub use route::{OnRoute, Route};
#[cfg(test)]
pub(crate) use stats::InFlight;
pub(crate) use stats::{BOUNDS, Outcome, RouteStats, Totals};
pub(crate) use table::Routes;
pub use tracked::Tracked;
