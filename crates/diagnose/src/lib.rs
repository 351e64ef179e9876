//! `starvelab diagnose`: finds a process, watches it with `starvelab-inspect`, and says what it saw.
//!
//! `main.rs` makes a small program of this. `starvelab` itself adds `--out` and `--serve`.

#![allow(clippy::disallowed_methods, reason = "none of this is asynchronous")]

mod causes;
mod command;
mod deadline;
mod frames;
mod limits;
mod observed;
mod processes;
mod report;
mod runtime;
mod snapshot;
mod source;
mod terminal;
#[cfg(test)]
mod testing;
mod watch;

pub use self::causes::same_cause;
pub use self::command::{Arguments, EXIT_CODES};
pub use self::frames::{frame_name, shown_frames};
pub use self::report::{Report, Verdict};
pub use self::runtime::{Runtime, tool_for_the_line};
pub use self::snapshot::{Program, Snapshot};
pub use self::source::Source;
pub use self::watch::Watch;
