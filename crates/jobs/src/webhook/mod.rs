//! Signed callbacks, as the Standard Webhooks specification lays them out.

mod callback;
mod courier;
mod delivery;
mod message;
pub mod secret;
mod sender;
mod sink;

pub use callback::{Callback, CallbackPolicy, SINK_PATH, parse_http_url, parse_origin};
pub use courier::Courier;
pub use delivery::{Delivery, DeliveryAttempt, DeliveryStatus};
pub use message::Message;
pub use sender::Sender;
pub use sink::{Inbox, Sink};
