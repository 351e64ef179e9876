//! Work that outlasts a request: the report, and the durable jobs that render it.

mod event;
mod job;
pub mod metrics;
mod report;
pub mod store;
pub mod time;
pub mod webhook;

pub use event::{Event, follow};
pub use job::{Change, Job, JobId, Lease, Queue, Status};
pub use metrics::Pattern;
pub use report::Report;
pub use time::Timestamp;
