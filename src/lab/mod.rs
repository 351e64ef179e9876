//! What lessons work with: the database, the hash, and the layers that count and bound them.
//!
//! The lab's own concerns stay here, so that a lesson's body is only what a user would write.

pub mod backend;
pub mod bulkhead;
pub mod connections;
pub mod db;
mod errors;
pub mod executor;
pub mod hangs;
pub mod hasher;
mod offloads;
pub mod order;
pub mod postgres;
mod query_meter;
mod shared;
pub mod sync_context;
mod ticket;
pub mod timer;
mod waste;

pub use self::shared::Lab;
