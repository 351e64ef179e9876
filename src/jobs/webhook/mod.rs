//! Signed callbacks, as the Standard Webhooks specification lays them out.

mod callback;
mod delivery;

pub use callback::{Callback, CallbackPolicy, SINK_PATH, parse_http_url, parse_origin};
pub use delivery::{Delivery, DeliveryAttempt, DeliveryStatus};
