//! The pool's unit of time.

/// Whole milliseconds since the pool started, which is how .NET's pool tells the time.
pub type Millis = u64;
