//! What the operating system can tell. Whatever it cannot is `None` or empty, never zero.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod sys;

use std::time::Duration;

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(unix)]
pub(crate) use sys::usage;

/// The kernel's id for a thread. Never 0.
pub(crate) type ThreadId = u32;

/// What the whole process has used.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub cpu: Duration,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
}
