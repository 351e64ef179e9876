//! A scenario file, checked and resolved for each of its variants.

mod load;
mod request;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::document::Document;
use super::expect::Expectation;
use super::file::{Action, Event, ScenarioFile};
use super::server_flags;
use crate::measure::report::VariantResult;
use crate::measure::watch::{MAX_SLOWDOWN, Selector, standard_metrics};
use clap::Command;
use starvelab_common::spelling::suggestion;
use starvelab_load::{By, Load, LoadResult, MAX_DURATION, Stats, Window, slice_of};

/// Of loads, variants, windows, events and metrics, each.
const MAX_ITEMS: usize = 64;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub title: String,
    pub lesson: String,
    pub next: Option<String>,
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug, Default)]
pub struct Variant {
    pub name: String,
    pub is_fix: bool,
    pub server_flags: Vec<String>,
    /// The same, without the values of secrets.
    pub shown_server_flags: Vec<String>,
    /// Whether it differs from the other variants in those flags.
    pub sets_server_flags: bool,
    pub loads: Vec<Load>,
    /// The environment variables that its loads take secrets from.
    pub secrets: BTreeSet<String>,
    /// By load: the method and path that a result shows, where the real path has a secret.
    pub requests_without_secrets: BTreeMap<String, String>,
    pub windows: Vec<Window>,
    pub events: Vec<Event>,
    pub metrics: BTreeMap<String, Selector>,
    pub linger: Duration,
    pub expectations: Vec<Expectation>,
}

impl Scenario {
    /// `serve` is the parser of the lab's flags, which checks the `[server]` table.
    pub fn parse(path: &Path, text: &str, serve: &Command) -> anyhow::Result<Self> {
        let document = Document::parse(path, text)?;
        let file: ScenarioFile = document.read()?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        check_lists(&document, &file)?;

        let mut variants = Vec::new();
        for (index, variant) in file.variant.iter().enumerate() {
            let loads = || file.load.iter().map(|load| &load.name);
            if let Some(unknown) =
                variant.load.keys().find(|name| loads().all(|load| load != *name))
            {
                let message =
                    format!("there is no load `{unknown}`{}", suggestion(unknown, loads()));
                return Err(
                    document.error(&["variant", &index.to_string(), "load", unknown], message)
                );
            }
            let resolved = Variant::resolve(&variant.name, &document.for_variant(index), serve)?;
            let sets_server_flags = !variant.server.is_empty();
            variants.push(Variant { is_fix: variant.fix, sets_server_flags, ..resolved });
        }
        if variants.is_empty() {
            variants.push(Variant::resolve("default", &document, serve)?);
        }
        let title = file.title.unwrap_or_else(|| name.clone());
        let lesson = file.lesson.trim().replace("\r\n", "\n");
        Ok(Self { name, title, lesson, next: file.next, variants })
    }

    /// The best fix for a variant that is not one: the last in the next row of fixes or, with none
    /// after it, the nearest before it.
    pub fn fix_for(&self, variant: &str) -> Option<&Variant> {
        let index = self.variants.iter().position(|one| one.name == variant && !one.is_fix)?;
        let (before, after) = self.variants.split_at(index);
        let next_row = after.iter().skip_while(|one| !one.is_fix).take_while(|one| one.is_fix);
        next_row.last().or(before.iter().rfind(|one| one.is_fix))
    }
}

impl Variant {
    fn resolve(name: &str, document: &Document, serve: &Command) -> anyhow::Result<Self> {
        let file: ScenarioFile = document.read()?;
        if file.linger > MAX_DURATION {
            return Err(document.error(&["linger"], "`linger` may be up to 24h"));
        }
        let mut flags = Vec::new();
        for (key, value) in &file.server {
            flags.extend(
                server_flags::flags(serve, key, value)
                    .map_err(|error| document.error(&["server", key], error))?,
            );
        }
        let mut variant = Self {
            name: name.to_owned(),
            shown_server_flags: flags
                .iter()
                .map(|flag| server_flags::without_secret(serve, flag))
                .collect(),
            server_flags: flags,
            windows: windows(document, &file)?,
            metrics: metrics(document, &file)?,
            linger: file.linger,
            ..Self::default()
        };
        for (load, secrets) in load::resolve_all(document, &file, name)? {
            variant.secrets.extend(secrets.names);
            let shown = secrets.shown_request.map(|shown| (load.name.clone(), shown));
            variant.requests_without_secrets.extend(shown);
            variant.loads.push(load);
        }
        variant.events = events(document, file.event, variant.duration())?;
        variant.expectations =
            Expectation::parse_all(document, &file.expect, &blank_result(&variant))?;
        Ok(variant)
    }

    /// Why it cannot be played on a server that is already running, to follow "this variant".
    pub(super) fn needs_own_lab(&self) -> Option<&'static str> {
        let mut actions = self.events.iter().map(|event| event.action);
        let mut follows = self.loads.iter().flat_map(|load| &load.follow);
        if actions.any(|action| matches!(action, Action::Kill | Action::Restart)) {
            return Some("kills its server");
        }
        follows
            .any(|follow| follow.by == By::Callback)
            .then_some("needs a server that may call its webhook receiver")
    }

    /// How long its arrivals and its lingering take. The last replies may come later.
    pub fn duration(&self) -> Duration {
        let loads = self.loads.iter().map(|load| load.schedule.duration());
        loads.max().unwrap_or_default() + self.linger
    }

    /// The time between two points on its timelines. All share it, so that they can be added up.
    pub fn slice(&self) -> Duration {
        // A long timeout is seldom used up, so it may cost ten times the points before it counts.
        let tails = self.loads.iter().map(|load| load.timeout / 10);
        slice_of(tails.fold(self.duration(), Duration::max))
    }
}

fn check_lists(document: &Document, file: &ScenarioFile) -> anyhow::Result<()> {
    if file.load.is_empty() {
        return Err(document.error(&["load"], "a scenario needs at least one [[load]]"));
    }
    let loads: Vec<_> = file.load.iter().map(|load| &load.name).collect();
    let variants: Vec<_> = file.variant.iter().map(|variant| &variant.name).collect();
    let (windows, metrics) = (file.window.keys().collect(), file.metrics.keys().collect());
    for (key, names) in
        [("load", loads), ("variant", variants), ("window", windows), ("metrics", metrics)]
    {
        if names.len() > MAX_ITEMS {
            return Err(document.error(&[key], format!("`{key}` may have up to {MAX_ITEMS} items")));
        }
        let mut seen = BTreeSet::new();
        if let Some(index) = names.iter().position(|name| !seen.insert(name)) {
            let message = format!("another {key} is already named `{}`", names[index]);
            return Err(document.error(&[key, &index.to_string(), "name"], message));
        }
    }
    Ok(())
}

fn windows(document: &Document, file: &ScenarioFile) -> anyhow::Result<Vec<Window>> {
    let resolve = |(name, window): (&String, &super::file::WindowTable)| {
        let due = window.from..window.to.unwrap_or(Duration::MAX);
        if due.is_empty() {
            return Err(document.error(&["window", name, "to"], "`to` must come after `from`"));
        }
        Ok(Window { name: name.clone(), due })
    };
    file.window.iter().map(resolve).collect()
}

fn metrics(document: &Document, file: &ScenarioFile) -> anyhow::Result<BTreeMap<String, Selector>> {
    let resolve = |(name, selector): (&String, &String)| {
        let error = |message: &str| document.error(&["metrics", name], message);
        let selector = selector.parse().map_err(error)?;
        if standard_metrics().get(name).is_some_and(|standard| *standard != selector) {
            return Err(error("every run records another metric by this name; choose a new name"));
        }
        Ok((name.clone(), selector))
    };
    file.metrics.iter().map(resolve).collect()
}

fn events(
    document: &Document,
    mut events: Vec<Event>,
    end: Duration,
) -> anyhow::Result<Vec<Event>> {
    for (index, event) in events.iter().enumerate() {
        let (key, message) = match (event.action, event.extra) {
            _ if index >= MAX_ITEMS => ("at", format!("there may be up to {MAX_ITEMS} events")),
            _ if event.at > end => ("at", format!("the run ends at {end:?}, before this event")),
            (Action::SlowBackend, Some(extra)) if extra <= MAX_SLOWDOWN => continue,
            (Action::SlowBackend, _) => (
                "extra",
                format!("`slow-backend` needs `extra`, a duration up to {MAX_SLOWDOWN:?}"),
            ),
            (_, Some(_)) => ("extra", "only `slow-backend` takes `extra`".into()),
            (_, None) => continue,
        };
        return Err(document.error(&["event", &index.to_string(), key], message));
    }
    events.sort_by_key(|event| event.at);
    Ok(events)
}

/// A result with every field that a run of `variant` can fill.
fn blank_result(variant: &Variant) -> VariantResult {
    let windows =
        || variant.windows.iter().map(|window| (window.name.clone(), Stats::default())).collect();
    let loads = variant.loads.iter();
    let standard = standard_metrics().into_keys();
    VariantResult {
        loads: loads
            .map(|load| LoadResult {
                name: load.name.clone(),
                windows: windows(),
                jobs: load.follow.as_ref().map(|_| Default::default()),
                ..Default::default()
            })
            .collect(),
        metrics: standard
            .chain(variant.metrics.keys().cloned())
            .map(|name| (name, Default::default()))
            .collect(),
        capacity: Some(Default::default()),
        headroom: Some(Default::default()),
        ..Default::default()
    }
}
