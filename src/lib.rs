//! A load lab for thread-pool starvation.
//!
//! Start with [`lessons`]: each file there is a route as a user would write it, right or wrong.
//! `docs/architecture.md` shows how the other parts fit around them.

pub mod backend;
pub mod burst;
pub mod cli;
pub mod executor;
pub mod hazards;
pub mod jobs;
pub mod lab;
pub mod lessons;
pub mod metrics;
pub mod pool;
pub mod runtime;
pub mod server;
pub mod tls;
