//! Following a job to its end. A 202 is only a promise, and this finds out whether it was kept.

mod body;
mod end;
mod events;
mod follower;
mod inbox;
mod settings;
mod tally;

pub use self::body::keep;
pub use self::end::End;
pub use self::events::EventReader;
pub use self::follower::Follower;
pub use self::inbox::Inbox;
pub use self::settings::{By, Follow};
pub use self::tally::JobStats;
