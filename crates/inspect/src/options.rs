use std::fmt;
use std::path::PathBuf;

use crate::diagnosis::Frame;

/// How to read a process.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The program's debug data, if it is neither in the program nor in one of the usual places.
    pub debug_file: Option<PathBuf>,
    /// More packages whose code counts as the service's own.
    pub own_crates: Vec<String>,
    /// Moves each finding to the innermost frame that this accepts: see [`crate::Finding::point_at`].
    pub point_at: Option<fn(&Frame) -> bool>,
}

/// Why a process cannot be watched at all.
#[derive(Debug)]
pub enum AttachError {
    /// Other systems have no `/proc`.
    NeedsLinux,
    /// No process with this id is visible from here.
    NoSuchProcess(u32),
    /// [`Options::debug_file`] cannot be used.
    DebugFile {
        /// As it was given.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
}

impl fmt::Display for AttachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeedsLinux => f.write_str("reading another process's threads needs Linux"),
            Self::NoSuchProcess(pid) => write!(f, "no running process with id {pid} is visible"),
            Self::DebugFile { path, why } => {
                write!(f, "cannot use the debug file {}: {why}", path.display())
            }
        }
    }
}

impl std::error::Error for AttachError {}
