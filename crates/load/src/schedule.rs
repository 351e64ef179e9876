//! When each request is due.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

pub const MAX_RATE: f64 = 1_000_000.0;
pub const MAX_DURATION: Duration = Duration::from_secs(24 * 3600);

/// A steady rate for a while.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// Arrivals a second. 0 is a pause.
    pub rate: f64,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub duration: Duration,
}

#[derive(Clone, Debug)]
pub struct Schedule(pub Vec<Stage>);

impl Schedule {
    pub fn steady(rate: f64, duration: Duration) -> Self {
        Self(vec![Stage { rate, duration }])
    }

    pub fn duration(&self) -> Duration {
        self.0.iter().map(|stage| stage.duration).sum()
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(Stage::total).sum()
    }

    /// Each arrival's time from the start, evenly spaced within its stage.
    pub fn arrivals(&self) -> impl Iterator<Item = Duration> + Send {
        let mut next_start = Duration::ZERO;
        self.0.iter().flat_map(move |stage| {
            let start = next_start;
            next_start += stage.duration;
            (0..stage.total()).map(move |n| start + Duration::from_secs_f64(n as f64 / stage.rate))
        })
    }
}

impl Stage {
    fn total(&self) -> u64 {
        // Without the margin, 100 × 1.1 s would round up to 111.
        (self.rate * self.duration.as_secs_f64() * (1.0 - 1e-12)).ceil() as u64
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn stages_follow_one_another() {
        let stage = |rate, ms| Stage { rate, duration: Duration::from_millis(ms) };
        let schedule = Schedule(vec![stage(2.0, 1000), stage(0.0, 500), stage(10.0, 200)]);
        let due: Vec<_> = schedule.arrivals().map(|due| due.as_millis()).collect();
        assert_eq!(due, [0, 500, 1500, 1600]);
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn arrivals_are_in_order_and_as_many_as_the_rates_ask(
            stages in prop::collection::vec((0..300u64, 0..3000u64), 1..4)
        ) {
            let stage = |&(rate, ms)| Stage { rate: rate as f64, duration: Duration::from_millis(ms) };
            let schedule = Schedule(stages.iter().map(stage).collect());
            let due: Vec<_> = schedule.arrivals().collect();
            let asked: u64 = stages.iter().map(|(rate, ms)| (rate * ms).div_ceil(1000)).sum();
            prop_assert_eq!(due.len() as u64, asked);
            prop_assert!(due.is_sorted());
            prop_assert!(due.iter().all(|due| *due < schedule.duration()));
        }
    }
}
