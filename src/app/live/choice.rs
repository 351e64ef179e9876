//! What a page may ask to run. It names no address or path, so the load can only go to this lab,
//! or to one that is started for it.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use serde::{Deserialize, Serialize};
use starvelab_load::{Load, RequestTemplate, Schedule, Stage};
use utoipa::ToSchema;

use crate::app::Config;
use crate::http::Problem;
use crate::lessons::orders::STYLES;
use crate::measure::scenario::{Scenario, Variant, bundled};

pub const MAX_RATE: u32 = 2000;
pub const MAX_LATENCY_MS: u32 = 1500;
/// How long a steady load goes on, unless it is stopped.
const STEADY_FOR: Duration = Duration::from_secs(120);
const TIMEOUT: Duration = Duration::from_secs(2);
const HEALTH_RATE: u32 = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected `scenario` and `variant`, or `style` with whole numbers for `rate` and `latency_ms`"
)]
#[schema(examples(json!({"scenario": "incident", "variant": "blocking"})))]
pub enum Choice {
    /// A variant of a bundled scenario, on a fresh lab.
    Scenario { scenario: String, variant: String },
    /// Orders in one style, with health checks beside them, on this lab.
    Style { style: String, rate: u32, latency_ms: u32 },
}

impl Choice {
    pub fn resolve(&self) -> Result<Variant, Problem> {
        match self {
            Self::Scenario { scenario, variant } => bundled_variant(scenario, variant),
            Self::Style { style, rate, latency_ms } => orders(style, *rate, *latency_ms),
        }
    }

    pub fn variant(&self) -> &str {
        let (Self::Scenario { variant: name, .. } | Self::Style { style: name, .. }) = self;
        name
    }

    /// Whether the two differ in their variant at most.
    pub fn is_comparable_to(&self, other: &Self) -> bool {
        let mut alike = other.clone();
        let (Self::Scenario { variant: name, .. } | Self::Style { style: name, .. }) = &mut alike;
        *name = self.variant().into();
        alike == *self
    }
}

pub fn bundled_scenario(name: &str) -> Result<Scenario, Problem> {
    let found = bundled::by_name(name, &Config::parser()).ok();
    found
        .filter(|found| found.name == name)
        .ok_or_else(|| Problem::invalid("scenario", name, "a name from `starvelab list`"))
}

fn bundled_variant(scenario: &str, name: &str) -> Result<Variant, Problem> {
    let variants = bundled_scenario(scenario)?.variants;
    let names: Vec<_> = variants.iter().map(|one| one.name.as_str()).collect();
    let unknown = Problem::invalid("variant", name, format!("one of {}", names.join(", ")));
    let found = variants.into_iter().find(|variant| variant.name == name);
    found.map(prolonged).ok_or(unknown)
}

/// A few seconds are enough to measure a steady load, and too few to watch and discuss it.
/// A variant with stages or events, or that submits jobs, runs as it is written.
fn prolonged(mut variant: Variant) -> Variant {
    let end = variant.duration();
    let steady_rate = |load: &Load| {
        let mut stages = load.schedule.0.iter().filter(|s| !s.duration.is_zero());
        let Stage { rate, duration } = *stages.next()?;
        (duration == end && load.request.method == Method::GET).then_some(rate)
    };
    let rates: Option<Vec<_>> = variant.loads.iter().map(steady_rate).collect();
    if let Some(rates) = rates.filter(|_| variant.events.is_empty()) {
        for (load, rate) in variant.loads.iter_mut().zip(rates) {
            load.schedule = Schedule::steady(rate, STEADY_FOR);
        }
    }
    variant
}

fn orders(style: &str, rate: u32, latency_ms: u32) -> Result<Variant, Problem> {
    if !STYLES.contains(&style) {
        let allowed = format!("one of {}", STYLES.join(", "));
        return Err(Problem::invalid("style", style, allowed));
    }
    if !(1..=MAX_RATE).contains(&rate) {
        return Err(Problem::invalid("rate", rate, format!("1 to {MAX_RATE}")));
    }
    if latency_ms > MAX_LATENCY_MS {
        let allowed = format!("0 to {MAX_LATENCY_MS}");
        return Err(Problem::invalid("latency_ms", latency_ms, allowed));
    }
    let load = |name: &str, path: &str, rate: u32| Load {
        name: name.into(),
        request: RequestTemplate::new("GET", path, [], Bytes::new()).expect("a valid path"),
        schedule: Schedule::steady(rate.into(), STEADY_FOR),
        timeout: TIMEOUT,
        retry: None,
        follow: None,
    };
    let path = format!("/orders/{style}/42?latency={latency_ms}ms");
    Ok(Variant {
        name: style.into(),
        loads: vec![load("orders", &path, rate), load("health", "/healthz", HEALTH_RATE)],
        ..Variant::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_scenario_goes_on_and_one_with_stages_runs_as_written() {
        let length = |scenario, variant| bundled_variant(scenario, variant).unwrap().duration();
        assert_eq!(length("incident", "blocking"), STEADY_FOR);
        for (scenario, variant) in
            [("deadlock", "deadlock"), ("more-workers", "4 workers"), ("notify", "polling")]
        {
            assert!(length(scenario, variant) < STEADY_FOR / 4, "{scenario}");
        }
    }

    #[test]
    fn no_bundled_variant_outlasts_a_steady_load() {
        for scenario in bundled::all(&Config::parser()).unwrap() {
            for variant in scenario.variants.into_iter().map(prolonged) {
                assert!(variant.duration() <= STEADY_FOR, "{}", scenario.name);
            }
        }
    }
}
