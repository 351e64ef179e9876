//! One thread at one moment.

use super::ids::{RouteId, ThreadId};

/// What a thread says that it is working on: a copy of its slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CurrentWork {
    pub slot: usize,
    pub thread: ThreadId,
    pub route: Option<RouteId>,
    /// The id of the registered pool that the thread belongs to, or 0.
    pub pool: u32,
    /// It is inside a work item of that pool.
    pub working: bool,
    /// The poll for `route` has given up its Tokio worker with `block_in_place`, or never had one.
    pub handed_over: bool,
    /// Counts polls and work items: while it does not change, the thread is in the same one.
    pub polls: u64,
}
