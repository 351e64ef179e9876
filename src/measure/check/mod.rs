//! `starvelab check`: does load on one route starve another?
//!
//! `reading`, `search` and `verdict` hold the method, and are pure. `trial` sends the load.

mod curl;
mod endpoint;
mod explain;
mod listening;
mod process_tree;
mod reading;
mod search;
#[cfg(test)]
mod tests;
mod trial;
mod trust;
mod verdict;

use std::time::Duration;

use anyhow::ensure;
use tokio::time::{Instant, timeout_at};

pub use self::curl::CurlFlags;
pub use self::endpoint::Endpoint;
use self::endpoint::MAX_REST_REQUESTS;
use self::reading::{MAX_BYSTANDER_RATE, Rest};
use self::search::{DEFAULT_MAX_RATE, Next, Search};
use self::verdict::Stop;
use crate::measure::report::ScenarioResult;
use crate::measure::watch::ProbeClient;
use starvelab_common::figures::number;

/// A slower bystander cannot be asked often enough without becoming a load itself.
const MAX_BYSTANDER_SECONDS: f64 = 0.5;
/// Harm that outlasts its load by this much is no noisy moment.
const RECOVERY_LIMIT: Duration = Duration::from_secs(8);

pub struct Check {
    pub route: Endpoint,
    pub bystander: Endpoint,
    pub top_rate: Option<f64>,
    /// The service must hold `top_rate`.
    pub is_gate: bool,
    pub max_time: Duration,
    pub pid: Option<u32>,
    pub probe: Option<ProbeClient>,
}

/// The most that a check can send, whatever it finds.
pub fn bounds(top_rate: Option<f64>, max_time: Duration) -> String {
    let (rate, seconds) = (top_rate.unwrap_or(DEFAULT_MAX_RATE), max_time.as_secs_f64());
    let total = (rate + MAX_BYSTANDER_RATE) * seconds + 2.0 * MAX_REST_REQUESTS as f64;
    format!(
        "at most {} requests/s, and {} more to watch the bystander, for at most {} s: {} requests in all",
        number(rate),
        number(MAX_BYSTANDER_RATE),
        number(seconds),
        number(total)
    )
}

impl Check {
    /// `tell` gets a line of progress after each step.
    pub async fn run(&self, tell: impl Fn(String)) -> anyhow::Result<ScenarioResult> {
        let mut result = ScenarioResult::begin("check", "", "");
        let deadline = Instant::now() + self.max_time;
        ensure!(
            self.read_processes().await?.is_none_or(|tree| tree.may_be_a_server()),
            "--pid: neither that process nor its children listen on any socket; give the server's own id"
        );
        let watched = self.bystander.on_new_connections();

        let Ok(rest) = timeout_at(deadline, self.rest(&watched)).await else {
            anyhow::bail!("--max-time ran out before any load was sent");
        };
        let rest = rest?;
        tell(explain::rest(rest));

        let mut search = Search { is_gate: self.is_gate, ..Search::new(rest, self.top_rate) };
        let stop = loop {
            let plan = match search.next() {
                Next::Run(plan) => plan,
                Next::Stop(stop) => break stop,
            };
            if Instant::now() + Duration::from_secs_f64(plan.seconds + rest.timeout()) > deadline {
                break Stop::Time;
            }
            let (mut step, variant) = self.trial(plan, rest, &result.variants).await?;
            tell(explain::step(&step, &variant));
            if step.reading.bystander_hurt {
                let limit = Instant::now() + RECOVERY_LIMIT;
                let recovery =
                    timeout_at(limit.min(deadline), watched.until_prompt(rest.bystander_limit()));
                // A wait that the deadline cut short proves nothing.
                step.recovered = recovery.await.is_ok() || deadline < limit;
            }
            search.steps.push(step);
            result.variants.push(variant);
        };
        explain::conclude(self, &search, stop, &mut result)?;
        Ok(result)
    }

    async fn rest(&self, watched: &Endpoint) -> anyhow::Result<Rest> {
        let bystander = watched.latency_at_rest().await?;
        ensure!(
            bystander <= MAX_BYSTANDER_SECONDS,
            "the bystander takes {} ms with no load; choose a route that does next to no work",
            number(1000.0 * bystander)
        );
        Ok(Rest { bystander, route: self.route.latency_at_rest().await? })
    }
}
