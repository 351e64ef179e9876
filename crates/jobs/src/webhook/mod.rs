//! Signed callbacks, as the Standard Webhooks specification lays them out.

mod message;
mod policy;
pub mod secret;
mod sender;
mod sink;
mod throttle;
mod worker;

pub use self::message::Message;
pub use self::policy::{CallbackPolicy, SINK_PATH, parse_http_url, parse_origin};
pub use self::sender::Sender;
pub use self::sink::{Inbox, Sink};
pub use self::worker::WebhookWorker;
