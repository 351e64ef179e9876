//! A load lab for thread-pool starvation.
