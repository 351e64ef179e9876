//! A load lab for thread-pool starvation.
//!
//! Start with [`lessons`]: each file there is a route as a user would write it, right or wrong.
//! `docs/architecture.md` shows how the other parts fit around them.

pub mod backend;
pub mod bulkhead;
pub mod burst;
pub mod check;
pub mod cli;
pub mod computation;
pub mod executor;
pub mod figures;
pub mod flags;
pub mod hazards;
pub mod input;
pub mod jobs;
pub mod lab;
pub mod lessons;
pub mod live;
pub mod load;
pub mod metrics;
pub mod order;
pub mod page;
pub mod pool;
pub mod report;
pub mod runtime;
pub mod scenario;
pub mod server;
pub mod spelling;
pub mod tls;
pub mod waste;
pub mod watch;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(247),
        failure_persistence: None,
        ..Default::default()
    }
}
