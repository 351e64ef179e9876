//! A scenario file, key by key. These comments are also the descriptions in its JSON Schema.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use starvelab_load::{Follow, Retry, Stage};

pub type Table = Map<String, Value>;

/// A starvelab scenario.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFile {
    /// One line, for `starvelab list` and the report's heading.
    pub title: Option<String>,
    /// What to look for, and why it happens.
    #[serde(default)]
    pub lesson: String,
    /// The scenario to suggest afterwards.
    pub next: Option<String>,
    /// Flags of `starvelab serve`, without their dashes.
    #[serde(default)]
    pub server: Table,
    /// Values for `{name}` in a load's url, headers and body.
    #[serde(default)]
    pub vars: Table,
    /// Loads run side by side.
    pub load: Vec<LoadTable>,
    /// Things that happen to the server during the run.
    #[serde(default)]
    pub event: Vec<Event>,
    /// Stretches of the run, by name, whose requests are also counted apart.
    #[serde(default)]
    pub window: BTreeMap<String, WindowTable>,
    /// Metrics to record, by a name of your own: `wasted = 'some_total{label="value"}'`.
    #[serde(default)]
    pub metrics: BTreeMap<String, String>,
    /// How long to go on watching the server after the loads have ended.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub linger: Duration,
    /// What must hold in every variant, by the result's field names: `cpu_percent = "< 5"`.
    #[serde(default)]
    pub expect: Table,
    /// The scenario runs once for each variant, or once if there is none.
    #[serde(default)]
    pub variant: Vec<VariantTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadTable {
    pub name: String,
    /// A path and query. Here and in the headers and body, `{n}` is the arrival's number, and
    /// `{run}` is a word that no other run has. `${NAME}` is an environment variable, whose value no
    /// output shows.
    pub url: String,
    /// GET, or POST if there is a body.
    pub method: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Sent as `application/json`, unless a header says otherwise.
    pub body: Option<String>,
    /// Arrivals a second, whether or not replies come.
    pub rate: Option<f64>,
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub duration: Option<Duration>,
    /// Several rates, one after another, in place of `rate` and `duration`.
    pub stages: Option<Vec<Stage>>,
    /// How long after the start of the run this load begins.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub start: Duration,
    /// When a client gives up: 10s if not set.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Duration>,
    pub retry: Option<Retry>,
    pub follow: Option<Follow>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Event {
    /// From the start of the run.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub at: Duration,
    pub action: Action,
    /// For `slow-backend`: what to add to each query.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub extra: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// `kill -9`.
    Kill,
    /// Kills the server if it is running, and starts it on the same ports and data.
    Restart,
    /// `POST /reset`.
    Reset,
    /// Adds `extra` to every backend query from now on. "0s" ends it.
    SlowBackend,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WindowTable {
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub from: Duration,
    /// The end of the run, if not set.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub to: Option<Duration>,
}

/// Each key but `name` and `fix` is laid over the scenario's key of the same name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some fields only check the file, and describe it in the schema")]
pub struct VariantTable {
    pub name: String,
    /// This variant is a fix for the fault that the others show.
    #[serde(default)]
    pub fix: bool,
    #[serde(default)]
    pub vars: Table,
    #[serde(default)]
    pub server: Table,
    /// Changes to loads, by name: `load.orders.rate = 200`.
    #[serde(default)]
    pub load: BTreeMap<String, Table>,
    /// Replaces the scenario's events.
    #[serde(default)]
    pub event: Vec<Event>,
    #[serde(default)]
    pub expect: Table,
}
