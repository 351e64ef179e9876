//! Everything that runs on the request's own thread. It takes no lock, and allocates only for
//! a route's first request and for the few that are sampled for task metrics.

mod clock;
mod handover;
#[cfg(feature = "tower")]
mod layer;
mod route;
mod stats;
mod table;

#[cfg(test)]
pub(crate) use clock::Started;
#[cfg(feature = "tower")]
pub use layer::{ProbeLayer, ProbeService, ResponseFuture};
pub use route::{OnRoute, Route};
pub(crate) use stats::{BOUNDS, COHORTS, Outcome, RouteStats, Totals};
pub(crate) use table::Routes;
