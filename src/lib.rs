//! A load lab for thread-pool starvation.

pub mod jobs;
