//! The few things that more than one of starvelab's crates needs.

pub mod figures;
pub mod flags;
pub mod metrics;
pub mod runtime;
pub mod spelling;
pub mod tls;

/// Property tests run the same cases every time.
#[cfg(feature = "proptest")]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(247),
        failure_persistence: None,
        ..Default::default()
    }
}
