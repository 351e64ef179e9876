//! A thread pool that runs Rust futures on real threads, by the rules of .NET's ThreadPool.
//!
//! Start with `policy`, which decides how many threads there are. `queues` and `timers` decide what
//! each runs next, and `blocking` is `.Result`. docs/dotnet.md compares it with the real runtime.

mod blocking;
mod metrics;
mod policy;
mod pool;
mod queues;
mod scheduler;
mod settings;
#[cfg(test)]
mod tests;
mod timers;
mod worker;

pub use self::policy::{GoalChange, Reason};
pub use self::pool::Pool;
pub use self::settings::{Limits, Settings};
pub use self::worker::Worker;
