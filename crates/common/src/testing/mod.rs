//! What the tests of several crates share.

#![allow(clippy::disallowed_methods, reason = "the test has nothing else to do")]

mod nats;

pub use self::nats::Nats;

/// Property tests run the same cases every time.
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(247),
        failure_persistence: None,
        ..Default::default()
    }
}
