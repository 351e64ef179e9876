//! Source code that a page shows beside a finding.

use serde::Serialize;

/// Finds the function around a line of a file, as the compiler names it.
pub type FindSource = fn(&str, u32) -> Option<Source>;

/// One function.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub file: String,
    /// The comment at the top of the file or, for a fault's fixed twin, its own.
    pub about: String,
    pub first_line: usize,
    pub lines: Vec<&'static str>,
}
