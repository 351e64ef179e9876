//! A local server as the operating system shows it: its processes, threads and sockets.

#![allow(clippy::disallowed_methods, reason = "/proc answers from memory")]

mod recording;
mod sample;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;
mod tree;

pub use self::recording::{Recorder, wake_ups};
#[cfg(test)]
pub use self::sample::Queues;
pub use self::sample::{CpuSample, Recording, ThreadTimes, WaitSample};
pub use self::system::{holds_a_listener, listening_on, listening_ports, watch_for_restart};
pub use self::tree::ProcessTree;
