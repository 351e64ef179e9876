//! Reads another thread's stack without disturbing it, and says what the stack means.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]

mod classify;
mod frame;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) mod native;
mod own;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod unsupported;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use native::{StackReader, Syscall, SyscallFile};
pub(crate) use own::OwnCode;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(crate) use unsupported::{StackReader, Syscall, SyscallFile};
