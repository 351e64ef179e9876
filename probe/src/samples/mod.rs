//! The plain data that passes from sampling (`watch`) to judging (`rules`).

mod ids;
mod runtime;
mod thread;

pub(crate) use ids::{RouteId, ThreadId};
pub(crate) use runtime::{QueueDelay, RuntimeSample};
pub(crate) use starvelab_inspect::steps::{Role, SleepDetail, Stall};
pub(crate) use thread::CurrentWork;
