//! Expectations. They name a figure by its path in the result, so any figure can be expected.

mod diagnosis;

use anyhow::{anyhow, ensure};
use serde_json::Value;

use self::diagnosis::WantedFinding;
use super::document::Document;
use super::file::Table;
use super::variables::text;
use crate::measure::report::{Condition, ExpectationResult, VariantResult};
use starvelab_common::spelling::suggestion;
use starvelab_load::Failure;

#[derive(Clone, Debug)]
pub enum Expectation {
    Figure { path: Vec<String>, text: String, condition: Condition },
    Diagnosis(WantedFinding),
}

impl Expectation {
    /// `blank` has every figure that the run can measure.
    pub(super) fn parse_all(
        document: &Document,
        expect: &Table,
        blank: &VariantResult,
    ) -> anyhow::Result<Vec<Self>> {
        let figures = figures(blank).map_err(|clash| {
            document.error(
                &["load"],
                format!("a load or window cannot be named `{clash}`, like a figure of the result"),
            )
        })?;
        let parse = |(path, value): (Vec<&str>, &Value)| {
            let parsed = Self::parse(&path, value, &figures);
            parsed.map_err(|error| document.error(&[&["expect"], &path[..]].concat(), error))
        };
        leaves(expect).into_iter().map(parse).collect()
    }

    fn parse(path: &[&str], value: &Value, figures: &Value) -> anyhow::Result<Self> {
        if path == ["diagnosis"] {
            return Ok(Self::Diagnosis(WantedFinding::parse(value)?));
        }
        let mut figure = figures;
        for key in path {
            let known = || figure.as_object().into_iter().flat_map(Table::keys);
            figure = figure
                .get(key)
                .ok_or_else(|| anyhow!("the result has no `{key}`{}", suggestion(key, known())))?;
        }
        let inside = figure.as_object().into_iter().flat_map(Table::keys);
        ensure!(
            figure.is_number() || figure.is_null(),
            "`{}` is not a number{}",
            path.join("."),
            suggestion("", inside)
        );
        let text = text(value);
        let condition = text.parse().map_err(anyhow::Error::msg)?;
        Ok(Self::Figure { path: path.iter().map(|key| key.to_string()).collect(), text, condition })
    }

    pub(super) fn judge_all(
        expectations: &[Self],
        result: &VariantResult,
    ) -> Vec<ExpectationResult> {
        let figures = figures(result).expect("names were checked when the file was read");
        let judge = |expectation: &Self| match expectation {
            Self::Figure { path, text, condition } => {
                let measured = path.iter().fold(&figures, |figure, key| &figure[key]);
                ExpectationResult {
                    figure: path.join("."),
                    expected: text.clone(),
                    held: measured.as_f64().map(|measured| condition.holds_for(measured)),
                    measured: measured.clone(),
                }
            }
            Self::Diagnosis(wanted) => ExpectationResult {
                figure: "diagnosis".into(),
                expected: wanted.to_string(),
                held: result.diagnosis.as_deref().map(|findings| wanted.holds_for(findings)),
                measured: result.diagnosis.as_deref().map(diagnosis::describe).into(),
            },
        };
        expectations.iter().map(judge).collect()
    }
}

/// Each expectation in a table, with the keys that lead to it.
fn leaves(table: &Table) -> Vec<(Vec<&str>, &Value)> {
    let mut found = Vec::new();
    for (key, value) in table {
        match value {
            Value::Object(inner) if key != "diagnosis" && !inner.is_empty() => found.extend(
                leaves(inner)
                    .into_iter()
                    .map(|(path, leaf)| ([vec![key.as_str()], path].concat(), leaf)),
            ),
            leaf => found.push((vec![key.as_str()], leaf)),
        }
    }
    found
}

/// The result as expectations address it: loads and windows by name, and every cause of failure
/// with its count. The error is a name that would hide a figure.
fn figures(result: &VariantResult) -> Result<Value, String> {
    let add = |figures: &mut Value, name: &String, mut stats: Value| {
        for cause in Failure::causes() {
            let count = &mut stats["failures"][cause.to_string()];
            *count = count.as_u64().unwrap_or(0).into();
        }
        // With no requests, "none failed" would pass and prove nothing.
        if stats["scheduled"] == 0 {
            forget_numbers(&mut stats);
        }
        if figures.get(name).is_some() {
            return Err(name.clone());
        }
        figures[name] = stats;
        Ok(())
    };
    let mut figures = serde_json::json!(result);
    for load in &result.loads {
        let mut of_load = serde_json::json!(load);
        for (name, window) in &load.windows {
            add(&mut of_load, name, serde_json::json!(window))?;
        }
        add(&mut figures, &load.name, of_load)?;
    }
    Ok(figures)
}

fn forget_numbers(figures: &mut Value) {
    match figures {
        Value::Object(inner) => inner.values_mut().for_each(forget_numbers),
        Value::Number(_) => *figures = Value::Null,
        _ => {}
    }
}
