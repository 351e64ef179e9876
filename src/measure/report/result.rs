//! What a run measured. A figure that could not be read is `None`, and never 0.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use starvelab_probe::{Finding, Kind, Note};

use starvelab_common::figures::list;
use starvelab_load::LoadResult;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScenarioResult {
    pub format_version: u32,
    pub scenario: String,
    pub title: String,
    pub lesson: String,
    /// The run was valid, and every expectation held.
    pub passed: bool,
    /// False when the run says nothing about the server; `errors` then says why.
    pub valid: bool,
    pub errors: Vec<String>,
    /// What the run could not verify.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Plain sentences made from the measurements.
    pub conclusions: Vec<String>,
    /// The next step, when something failed.
    pub what_to_do: Option<String>,
    /// The scenario to run next.
    pub next: Option<String>,
    pub started_at: String,
    /// The command that repeats the run, without any secret.
    pub command: String,
    pub machine: Machine,
    pub variants: Vec<VariantResult>,
    /// Fields that only one command has, such as the verdict of `check`.
    #[serde(flatten)]
    pub own_fields: serde_json::Map<String, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Machine {
    pub starvelab: String,
    pub optimized: bool,
    pub os: String,
    pub arch: String,
    pub cores: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VariantResult {
    pub name: String,
    /// The scenario names this variant as a fix.
    #[serde(default)]
    pub fix: bool,
    /// The server's, of one core, as `top` shows it.
    pub cpu_percent: Option<f64>,
    pub peak_threads: Option<u64>,
    pub peak_memory_mb: Option<f64>,
    pub context_switches_per_s: Option<f64>,
    /// The mean time of the queries that finished, as the lab's backend itself measured it.
    pub backend_ms: Option<f64>,
    /// The longest that a query was seen to take, finished or not.
    pub backend_longest_ms: Option<f64>,
    /// By tokio-metrics: how long a request that was woken waited for a worker, on average.
    pub scheduling_delay_ms: Option<f64>,
    /// By tokio-metrics: the share of the requests' finished polls that took 50 µs or more.
    pub slow_polls_percent: Option<f64>,
    /// How long a request blocks a worker on average, when all the blocking is on one route.
    pub blocked_ms_each: Option<f64>,
    /// Present when workers block, and the blocking grows with the load.
    pub headroom: Option<Headroom>,
    /// The server's process was replaced during the run.
    #[serde(default)]
    pub restarted: bool,
    /// Present when a pool was exhausted for long enough to measure.
    pub capacity: Option<Capacity>,
    pub duration_s: f64,
    /// The flags of `serve`, when the run started the server.
    pub server_flags: Option<Vec<String>>,
    pub loads: Vec<LoadResult>,
    pub metrics: BTreeMap<String, MetricSummary>,
    /// Each cause that the probe named during the run, the most important first.
    pub diagnosis: Option<Vec<Finding>>,
    /// The latest note of each kind: what was measured, and proves no fault.
    #[serde(default)]
    pub notes: Vec<Note>,
    /// What the probe cannot see in that build or on that machine.
    #[serde(default)]
    pub probe_limits: Vec<String>,
    /// The diagnosis came from `--pid` and not from a probe, so it knows no routes.
    #[serde(default)]
    pub from_outside: bool,
    pub expectations: Vec<ExpectationResult>,
    pub events: Vec<EventResult>,
    pub timeline: Vec<Sample>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Capacity {
    pub pool: String,
    pub threads: u64,
    pub latency_ms: f64,
    pub predicted_per_s: f64,
    pub measured_per_s: f64,
}

/// How much of the workers the blocking takes, in the busiest part of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Headroom {
    pub workers: u64,
    /// Workers that the load keeps blocked. Above `workers`, it is a lower bound.
    pub needed: f64,
    /// Requests sent a second.
    pub rate_per_s: f64,
    /// The rate at which the same mix of requests keeps every worker blocked.
    pub full_at_per_s: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MetricSummary {
    pub peak: f64,
    pub last: f64,
    /// For a counter: how much it rose during the run.
    pub increase: Option<f64>,
    /// Recorded in every run, and not at the scenario's request.
    pub standard: bool,
}

/// One reading of the server. The two rates cover the time since the one before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub at_s: f64,
    pub cpu_percent: Option<f64>,
    pub backend_ms: Option<f64>,
    pub metrics: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExpectationResult {
    pub figure: String,
    pub expected: String,
    pub measured: Value,
    /// `None` when the figure could not be measured.
    pub held: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EventResult {
    pub at_s: f64,
    pub label: String,
    /// The server should recover after it.
    #[serde(default)]
    pub ends_fault: bool,
}

impl ScenarioResult {
    pub fn begin(scenario: &str, title: &str, lesson: &str) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            scenario: scenario.into(),
            title: title.into(),
            lesson: lesson.into(),
            started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            machine: Machine {
                starvelab: env!("CARGO_PKG_VERSION").into(),
                optimized: !cfg!(debug_assertions),
                os: std::env::consts::OS.into(),
                arch: std::env::consts::ARCH.into(),
                cores: std::thread::available_parallelism().ok().map(usize::from),
            },
            ..Self::default()
        }
    }

    /// Records why the run ended early. `planned` are the names of all its variants.
    pub fn broke_off<'a>(
        &mut self,
        error: &anyhow::Error,
        planned: impl Iterator<Item = &'a String>,
    ) {
        let missing: Vec<_> =
            planned.skip(self.variants.len()).map(|name| format!("`{name}`")).collect();
        self.errors.push(match missing.is_empty() {
            true => format!("{error:#}."),
            false => format!(
                "{error:#}. There is no result for {} until the scenario is run again.",
                list(&missing)
            ),
        });
    }

    pub fn outcome(&self) -> &'static str {
        match (self.valid, self.passed) {
            (false, _) => "invalid",
            (true, false) => "failed",
            (true, true) => "passed",
        }
    }

    pub fn expectations(&self) -> impl Iterator<Item = (&VariantResult, &ExpectationResult)> {
        self.variants
            .iter()
            .flat_map(|variant| variant.expectations.iter().map(move |one| (variant, one)))
    }
}

impl VariantResult {
    pub fn load(&self, name: &str) -> Option<&LoadResult> {
        self.loads.iter().find(|load| load.name == name)
    }

    /// How much a counter rose.
    pub fn increase(&self, metric: &str) -> Option<f64> {
        self.metrics.get(metric)?.increase
    }

    pub fn findings(&self) -> &[Finding] {
        self.diagnosis.as_deref().unwrap_or_default()
    }

    pub fn found(&self, kind: Kind) -> bool {
        self.findings().iter().any(|found| found.kind == kind)
    }

    pub fn timed_out_loads(&self) -> impl Iterator<Item = &LoadResult> {
        self.loads.iter().filter(|load| load.stats.failures.contains_key("timeout"))
    }

    /// Whether the driver sent all that it should have.
    pub fn was_fully_loaded(&self) -> bool {
        self.loads.iter().all(|load| load.stats.not_sent == 0)
    }
}

impl MetricSummary {
    /// The one figure that stands for it: a counter's increase, or else its peak.
    pub fn figure(&self) -> f64 {
        self.increase.unwrap_or(self.peak)
    }
}
