//! A local server as the operating system shows it: its processes, threads and sockets.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

pub use self::system::listening_on;
