//! Watching a server from outside, through its probe's `/metrics` and `/diagnosis` or, with no
//! probe, through its process.

mod exposition;
mod findings;
mod inspection;
mod live_timeline;
mod metrics;
mod observer;
mod probe_client;
mod snapshot_metrics;
mod summary;
mod verify;
mod watcher;

pub use self::exposition::{Scrape, Selector};
pub use self::inspection::{Inspection, PointAt};
pub use self::live_timeline::LiveTimeline;
pub use self::metrics::standard_metrics;
pub use self::observer::Observer;
pub use self::probe_client::{MAX_SLOWDOWN, ProbeClient};
pub use self::snapshot_metrics::metrics_text;
pub use self::verify::verify_probe;
pub use self::watcher::Watcher;
