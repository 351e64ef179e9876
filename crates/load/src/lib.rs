//! An open-model load driver: arrivals keep coming whether or not replies do.
//!
//! A closed loop sends its next request only after a reply, so it eases off just when the server
//! starves, and hides the outage. This crate knows nothing of the lessons.

mod answer;
mod client;
mod driver;
pub mod exchange;
mod failure;
mod follow;
mod latencies;
mod load;
mod receiver;
mod recorder;
mod request;
mod retry;
mod schedule;
mod stats;
mod tally;
mod target;

pub use self::answer::{BodyText, UsualAnswer};
pub use self::client::Client;
pub use self::driver::Driver;
pub use self::failure::{Broken, Failure};
pub use self::follow::{By, EventReader, Follow, JobStats};
pub use self::load::Load;
pub use self::receiver::{CALLBACK, Receiver};
pub use self::recorder::{Ended, Progress, Window, slice_of};
pub use self::request::{Request, RequestTemplate};
pub use self::retry::{MAX_BACKOFF, Retry};
pub use self::schedule::{MAX_DURATION, MAX_RATE, Schedule, Stage};
pub use self::stats::{LoadResult, Stats, TimeSlice};
pub use self::target::Target;
