//! The plain data that passes from sampling (`watch`, `stacks`) to judging (`rules`). It reads no
//! clock and no file, and imports only the types of `diagnosis`.

mod ids;
mod runtime;
mod scan;
mod stack;
mod thread;

pub(crate) use ids::{RouteId, ThreadId};
pub(crate) use runtime::{QueueDelay, RuntimeSample, Stall};
pub(crate) use scan::{ScannedThread, ThreadScan};
pub(crate) use stack::{Role, SleepDetail, Stack};
pub(crate) use thread::{Activity, CurrentWork, ThreadSample};
