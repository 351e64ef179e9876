//! Work that outlasts a request: the report, and the durable jobs that render it.
//!
//! A [`Job`] (`model`) is kept in a `store`. The [`Engine`]'s workers lease it from there and
//! `render` its report, and then its `webhook` is leased and delivered in the same way. [`Jobs`]
//! is all of that as a server uses it.

mod config;
mod consumer;
mod data_dir;
mod engine;
mod metrics;
mod model;
mod render;
mod service;
mod store;
mod webhook;
mod worker;
mod workflow;

pub use self::config::{JobsConfig, WebhookConfig};
pub use self::engine::Engine;
pub use self::model::{
    Callback, Delivery, DeliveryStatus, Event, Job, JobId, Pattern, ReportSpec, Status, Step,
    StepRun, Timestamp, Workflow, follow,
};
pub use self::render::StepFailed;
pub use self::service::Jobs;
pub use self::store::{Broker, StoreError};
pub use self::webhook::secret::generate as generate_webhook_secret;
pub use self::webhook::{Inbox, Message, SINK_PATH, parse_http_url, parse_origin};
pub use self::workflow::{HOW_TO_ENABLE_TEMPORAL, parse_temporal_url};
