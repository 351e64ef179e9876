//! What `/proc` and `/sys` say about a process. Whatever they do not say is `None`, never zero.

mod accept_queue;
mod cgroup;
mod files;
mod rights;
#[cfg(unix)]
mod source;

pub(crate) use accept_queue::AcceptQueue;
pub use cgroup::QuotaReader;
pub(crate) use files::boot_time;
pub use files::{ProcFile, Process, Stat};
pub(crate) use rights::missing_right;
#[cfg(unix)]
pub use source::SourceFile;
