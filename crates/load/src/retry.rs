//! Whether and when a client tries again.

use std::fmt;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use tower::retry::budget::{Budget as _, TpsBudget};

/// A client that is told to wait longer than this gives up.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(30);
/// The longest wait between two attempts. Jitter can double it.
pub const MAX_BACKOFF: Duration = Duration::from_secs(15);
const BUDGET_MEMORY: Duration = Duration::from_secs(10);

/// Client retries, for transient failures only. `Retry-After` is honoured.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// Tries for each arrival, the first included. Each has the load's whole timeout.
    pub attempts: std::num::NonZeroU8,
    /// The first wait, which then doubles, up to 15s. Without it, retries come at once.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub backoff: Duration,
    /// Lengthens each wait by a random share of itself.
    #[serde(default)]
    pub jitter: bool,
    /// Allows retries up to this share of the last 10 s of arrivals.
    pub budget_percent: Option<u16>,
}

impl Retry {
    pub(super) fn waits(&self) -> impl Iterator<Item = Duration> + use<> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(self.backoff)
            .with_max_delay(MAX_BACKOFF)
            .with_max_times(usize::from(self.attempts.get()) - 1);
        if self.jitter { backoff.with_jitter() } else { backoff }.build()
    }

    pub(super) fn budget(&self) -> Option<Budget> {
        let percent = self.budget_percent?.into();
        Some(Budget { percent, retries: TpsBudget::new(BUDGET_MEMORY, 0, 1.0) })
    }
}

impl fmt::Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backoff = humantime::format_duration(self.backoff);
        let jitter = if self.jitter { " with jitter" } else { "" };
        write!(f, "up to {} attempts, backoff {backoff}{jitter}", self.attempts)?;
        self.budget_percent.iter().try_for_each(|percent| write!(f, ", retry budget {percent}%"))
    }
}

/// tower rounds a share up to the next 1/n, which makes 60% into 100%. So it gets whole retries.
pub(super) struct Budget {
    percent: u64,
    retries: TpsBudget,
}

impl Budget {
    /// Adds what the arrival with this number, counted from 1, has earned.
    pub fn deposit(&self, number: u64) {
        let earned_by = |arrivals| arrivals * self.percent / 100;
        (earned_by(number - 1)..earned_by(number)).for_each(|_| self.retries.deposit());
    }

    pub fn withdraw(&self) -> bool {
        self.retries.withdraw()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_and_end_with_the_attempts() {
        let waits = |policy| {
            let retry: Retry = toml::from_str(policy).unwrap();
            retry.waits().map(|wait| wait.as_millis()).collect::<Vec<_>>()
        };
        assert_eq!(waits("attempts = 4\nbackoff = '1s'"), [1000, 2000, 4000]);
        assert_eq!(waits("attempts = 3"), [0, 0]);
    }

    #[test]
    fn a_budget_allows_exactly_its_share() {
        for percent in [0, 10, 30, 60, 99, 250] {
            let policy = format!("attempts = 4\nbudget_percent = {percent}");
            let budget = toml::from_str::<Retry>(&policy).unwrap().budget().unwrap();
            (1..=100).for_each(|number| budget.deposit(number));
            assert_eq!((0..).take_while(|_| budget.withdraw()).count(), percent);
        }
    }
}
