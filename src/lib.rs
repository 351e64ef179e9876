//! A load lab for thread-pool starvation.
//!
//! Start with [`lessons`]: each file there is a route as a user would write it, right or wrong.
//! `docs/architecture.md` shows how the other parts fit around them.

pub mod app;
pub mod cli;
pub mod http;
pub mod lab;
pub mod lessons;
pub mod measure;
