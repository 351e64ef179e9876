//! Watching a server from outside, through its probe's `/metrics` and `/diagnosis`.

mod exposition;
mod findings;
mod live_timeline;
mod metrics;
mod probe_client;
mod summary;
mod verify;
mod watcher;

pub use self::exposition::{Scrape, Selector};
pub use self::live_timeline::LiveTimeline;
pub use self::metrics::standard_metrics;
pub use self::probe_client::{MAX_SLOWDOWN, ProbeClient};
pub use self::verify::verify_probe;
pub use self::watcher::Watcher;
