//! An earlier result, and this one beside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::Value;
use starvelab_common::figures::{UNKNOWN, list, number};

use super::conclusions::shown_findings;
use super::result::{FORMAT_VERSION, ScenarioResult, VariantResult};
use super::row::{Cell, Row};
use super::table::Table;
use crate::measure::input;

const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;
/// More would be too wide for a terminal.
const VARIANTS_IN_A_TABLE: usize = 3;
/// The fields of a check's result, each with its label and unit.
const CHECK_FIELDS: [(&str, &str, &str); 12] = [
    ("verdict", "verdict", ""),
    ("cause", "cause", ""),
    ("must_hold", "--must-hold", "/s"),
    ("up_to_rate", "kept up with", "/s"),
    ("from_rate", "harmed from", "/s"),
    ("pool_size", "threads in the pool", ""),
    ("hold_ms", "a request holds a thread for", " ms"),
    ("route_at_rest_ms", "route at rest", " ms"),
    ("bystander_stalled_percent", "bystander stalled, of the time", "%"),
    ("bystander_longest_stall_ms", "bystander's longest stall", " ms"),
    ("bystander_failed_percent", "bystander failed", "%"),
    ("bystander_p99_ms", "bystander p99", " ms"),
];

#[derive(Clone)]
pub struct Baseline {
    pub path: PathBuf,
    result: Box<ScenarioResult>,
}

#[derive(Serialize)]
pub struct Comparison {
    /// Which run is "before".
    pub caption: String,
    pub tables: Vec<Table>,
    /// Every variant or step of this run is in the tables.
    pub is_complete: bool,
}

impl Baseline {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = input::read(path, MAX_FILE_BYTES)?;
        let result = parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?;
        Ok(Self { path: path.into(), result: result.into() })
    }

    pub fn is_a_check(&self) -> bool {
        is_a_check(&self.result)
    }

    pub fn is_of(&self, scenario: &str) -> bool {
        self.result.scenario == scenario
    }

    /// Whether a scenario with these variants has any to compare.
    pub fn fits_run(&self, variants: &[&str]) -> bool {
        !self.is_a_check()
            && variants.iter().any(|name| self.counterpart(name, variants.len()).is_some())
    }

    pub fn describe(&self) -> String {
        let ScenarioResult { scenario, variants, .. } = &*self.result;
        let names: Vec<_> =
            variants.iter().map(|one| format!("`{}`", one.name.escape_debug())).collect();
        match self.is_a_check() {
            true => "the result of a check".into(),
            false => format!("a run of `{}` with {}", scenario.escape_debug(), list(&names)),
        }
    }

    pub fn compare(&self, after: &ScenarioResult) -> Comparison {
        let pair = |variant| self.pair(variant, after.variants.len());
        let pairs: Vec<_> = after.variants.iter().filter_map(pair).collect();
        let verdicts = is_a_check(after).then(|| verdicts(&self.result, after));
        let doubt = if self.result.valid { "" } else { ", which was invalid" };
        Comparison {
            caption: format!(
                "Before is the run of {} in {}{doubt}. After is this run.",
                self.result.started_at,
                self.path.display()
            ),
            tables: verdicts
                .into_iter()
                .chain(pairs.chunks(VARIANTS_IN_A_TABLE).map(figures))
                .collect(),
            is_complete: pairs.len() == after.variants.len(),
        }
    }

    fn pair<'a>(
        &'a self,
        after: &'a VariantResult,
        among: usize,
    ) -> Option<[&'a VariantResult; 2]> {
        Some([self.counterpart(&after.name, among)?, after])
    }

    /// By name. If each run of a scenario has one variant, those two, whatever their names.
    fn counterpart(&self, name: &str, among: usize) -> Option<&VariantResult> {
        match &self.result.variants[..] {
            [only] if among == 1 && !self.is_a_check() => Some(only),
            all => all.iter().rfind(|variant| variant.name == name),
        }
    }
}

fn parse(json: &[u8]) -> anyhow::Result<ScenarioResult> {
    let not_a_result = "it is not the result.json of a run or a check";
    let json: Value = serde_json::from_slice(json).context(not_a_result)?;
    let version = json["format_version"].as_u64().context(not_a_result)?;
    ensure!(
        version == u64::from(FORMAT_VERSION),
        "it has format version {version}, and this starvelab reads version {FORMAT_VERSION}"
    );
    serde_json::from_value(json).context(not_a_result)
}

fn is_a_check(result: &ScenarioResult) -> bool {
    result.own_fields.contains_key("stopped_by")
}

fn verdicts(before: &ScenarioResult, after: &ScenarioResult) -> Table {
    let row = |(field, label, unit): &(&str, &str, &str)| {
        let text = |result: &ScenarioResult| match result.own_fields.get(*field) {
            None | Some(Value::Null) => UNKNOWN.into(),
            Some(Value::String(word)) => word.clone(),
            Some(other) => other.as_f64().map_or(other.to_string(), |figure| number(figure) + unit),
        };
        Row::of_text(label, [before, after].map(text)).if_known()
    };
    let outcome = |result: &ScenarioResult| result.outcome().to_owned();
    let outcomes = Row::of_text("outcome", [before, after].map(outcome));
    let rows = [outcomes].into_iter().chain(CHECK_FIELDS.iter().filter_map(row));
    Table {
        columns: vec!["before".into(), "after".into()],
        groups: vec![("check".into(), rows.collect())],
    }
}

/// The usual table, with two columns for each variant.
fn figures(pairs: &[[&VariantResult; 2]]) -> Table {
    let variants = pairs.as_flattened();
    let mut table = Table::new(variants);
    let headings = |[before, after]: &[&VariantResult; 2]| match after.name.as_str() {
        "default" => ["before".into(), "after".into()],
        _ => [format!("{}\nbefore", before.name), format!("{}\nafter", after.name)],
    };
    table.columns = pairs.iter().flat_map(headings).collect();

    let finding = |variant: &&VariantResult| match shown_findings(variant).next() {
        Some(found) => Cell { text: found.kind.to_string(), alarming: true },
        None => Cell::plain(if variant.diagnosis.is_some() { "none" } else { UNKNOWN }),
    };
    let findings = Row { label: "finding".into(), cells: variants.iter().map(finding).collect() };
    table.groups.extend(findings.if_known().map(|row| ("diagnosis".into(), vec![row])));
    table
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn released(name: &str) -> Baseline {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1");
        Baseline::read(&folder.join(name)).unwrap()
    }

    fn cells<'a>(table: &'a Table, label: &str) -> Option<Vec<&'a str>> {
        let row = table.groups.iter().flat_map(|(_, rows)| rows).find(|row| row.label == label)?;
        Some(row.cells.iter().map(|cell| cell.text.as_str()).collect())
    }

    #[test]
    fn variants_and_loads_are_matched_by_name() {
        let baseline = released("run.json");
        assert!(baseline.fits_run(&["sync", "new"]) && !baseline.fits_run(&["new"]));

        let mut after = baseline.result.clone();
        after.variants.swap(0, 1);
        after.variants[0].name = "new".into();
        after.variants[1].loads[0].stats.failed_percent = Some(1.5);
        after.variants[1].loads.insert(0, Default::default());
        let Comparison { tables, is_complete, .. } = baseline.compare(&after);
        assert_eq!(tables[0].columns, ["sync\nbefore", "sync\nafter"]);
        assert_eq!(cells(&tables[0], "failed").unwrap()[1], "1.5%");
        assert!(!is_complete);
    }

    #[test]
    fn a_check_is_compared_by_the_fields_that_either_has() {
        let baseline = released("check.json");
        assert!(baseline.is_a_check() && !baseline.fits_run(&["default"]));

        let fields = json!({ "stopped_by": "top-rate", "verdict": "held", "bystander_p99_ms": 2.5, "hold_ms": null });
        let own_fields = fields.as_object().unwrap().clone();
        let tables = baseline.compare(&ScenarioResult { own_fields, ..Default::default() }).tables;
        assert_eq!(cells(&tables[0], "verdict").unwrap(), ["starves", "held"]);
        assert_eq!(cells(&tables[0], "bystander p99").unwrap(), [UNKNOWN, "2.5 ms"]);
        assert_eq!((cells(&tables[0], "a request holds a thread for"), tables.len()), (None, 1));
    }

    #[test]
    fn what_is_no_result_of_this_version_is_refused() {
        let error = |text: &str| parse(text.as_bytes()).unwrap_err().to_string();
        for text in ["", "<html>", "[]", "{}", r#"{"format_version": 1}"#] {
            assert!(error(text).contains("not the result.json"), "{text}");
        }
        assert!(error(r#"{"format_version": 2}"#).contains("format version 2"));
    }
}
