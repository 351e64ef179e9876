//! Reads the threads of a process, the caller's own or another, into plain data.

mod running;
mod schedule;
mod thread;
mod threads;

pub(crate) use schedule::Schedule;
pub use threads::Threads;
