//! What a job is, and how it can change. Nothing here does I/O.

mod delivery;
mod event;
mod job;
mod report;
mod status;
mod time;
mod workflow;

pub use self::delivery::{Callback, Delivery, DeliveryAttempt, DeliveryStatus};
pub use self::event::{Event, follow};
pub use self::job::{Change, Job, JobId, Lease, LeaseLost, Queue};
pub use self::report::{Pattern, ReportSpec};
pub use self::status::Status;
pub use self::time::{Timestamp, next_try};
pub use self::workflow::{Step, StepRun, Workflow};
