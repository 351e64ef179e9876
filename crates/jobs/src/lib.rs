//! Work that outlasts a request: the report, and the durable jobs that render it.
//!
//! A [`Job`] is kept in a [`store`]. The [`Engine`]'s workers lease it from there and render its
//! [`ReportSpec`], and then its [`webhook`] is leased and delivered in the same way.

mod config;
mod consumer;
mod data_dir;
mod engine;
mod event;
mod job;
pub mod metrics;
mod report;
mod service;
pub mod store;
mod time;
pub mod webhook;
mod worker;
pub mod workflow;

pub use config::{Config, WebhookConfig};
pub use engine::Engine;
pub use event::{Event, follow};
pub use job::{Change, Job, JobId, Lease, Queue, Status};
pub use metrics::Pattern;
pub use report::{ReportSpec, StepFailed};
pub use service::Jobs;
pub use time::Timestamp;
