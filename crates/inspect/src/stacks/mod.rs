//! Reads another thread's stack without disturbing it.

mod landmarks;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) mod native;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod native;
mod syscall;

pub use landmarks::Landmarks;
pub use native::{RunningThread, StackReader};
pub use syscall::Syscall;
