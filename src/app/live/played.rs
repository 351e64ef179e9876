//! The figures of the variants that have been played, side by side.

use std::collections::BTreeSet;

use serde::Serialize;
use starvelab_common::figures::UNKNOWN;
use starvelab_load::LoadResult;

use super::choice::Choice;
use crate::measure::report::{Cell, Row, Table, VariantResult};

/// The latest play of each variant of one scenario, or of each style at one rate and latency.
#[derive(Default)]
pub struct Played(Vec<(Choice, VariantResult)>);

#[derive(Serialize)]
pub struct Tables {
    /// A row for each variant.
    summary: Table,
    /// A column for each variant, as `run` prints it.
    figures: Table,
}

impl Played {
    pub fn record(&mut self, choice: &Choice, result: VariantResult) {
        self.0.retain(|(earlier, _)| earlier.is_comparable_to(choice));
        let result = VariantResult { name: choice.variant().into(), ..result };
        match self.0.iter_mut().find(|(earlier, _)| earlier == choice) {
            Some((_, earlier)) => *earlier = result,
            None => self.0.push((choice.clone(), result)),
        }
    }

    pub fn tables(&self) -> Tables {
        let results: Vec<_> = self.0.iter().map(|(_, result)| result).collect();
        let (mut summary, mut figures) = (summary(&results), Table::new(&results));
        let rows = figures.groups.iter_mut().flat_map(|(_, rows)| rows);
        for row in rows.chain(&mut summary) {
            for (cell, result) in row.cells.iter_mut().zip(&results) {
                // The server's figures come with a variant's end.
                if cell.text == UNKNOWN && result.metrics.is_empty() {
                    cell.text = "…".into();
                }
            }
        }
        Tables { summary: turned(&summary, &figures.columns), figures }
    }
}

/// The few figures in which variants differ most often.
fn summary(results: &[&VariantResult]) -> Vec<Row> {
    let each = |figure: fn(&VariantResult) -> Option<f64>| results.iter().copied().map(figure);
    let mut rows = vec![
        Row::new("played", " s", each(|result| Some(result.duration_s.round()))),
        Row::of_trouble("failed", "%", each(failed_percent)),
        Row::new("worst p99", " ms", each(|result| worst(result, |load| load.stats.p99_ms))),
    ];
    let lost = each(|result| worst(result, |load| Some(load.jobs.as_ref()?.lost as f64)));
    rows.extend(Row::of_trouble("jobs lost", "", lost).if_known());
    let delay = each(|result| worst(result, |load| load.jobs.as_ref()?.delay_p50_ms));
    rows.extend(Row::new("delay to the client", " ms", delay).if_known());

    let own = results.iter().flat_map(|result| &result.metrics).filter(|(_, one)| !one.standard);
    for name in own.map(|(name, _)| name).collect::<BTreeSet<_>>() {
        let figures = results.iter().map(|result| Some(result.metrics.get(name)?.figure()));
        let known: Vec<_> = figures.clone().flatten().collect();
        if known.iter().any(|figure| *figure != known[0]) {
            rows.push(Row::new(&name.replace('_', " "), "", figures));
        }
    }
    rows.push(Row {
        label: "diagnosis".into(),
        cells: results.iter().copied().map(diagnosis).collect(),
    });
    rows
}

fn failed_percent(result: &VariantResult) -> Option<f64> {
    let failed: u64 = result.loads.iter().map(|load| load.stats.failed).sum();
    let ended = failed + result.loads.iter().map(|load| load.stats.ok).sum::<u64>();
    (ended > 0).then(|| 100.0 * failed as f64 / ended as f64)
}

fn worst(result: &VariantResult, figure: fn(&LoadResult) -> Option<f64>) -> Option<f64> {
    result.loads.iter().filter_map(figure).reduce(f64::max)
}

fn diagnosis(result: &VariantResult) -> Cell {
    let kinds: BTreeSet<_> = result.findings().iter().map(|found| found.kind.to_string()).collect();
    match result.diagnosis {
        None => Cell::plain(UNKNOWN),
        Some(_) if kinds.is_empty() => Cell::plain("no findings"),
        Some(_) => Cell { text: Vec::from_iter(kinds).join(", "), alarming: true },
    }
}

/// With a row for each variant, so that it takes little height.
fn turned(rows: &[Row], variants: &[String]) -> Table {
    let row = |(index, name): (usize, &String)| Row {
        label: name.clone(),
        cells: rows.iter().map(|row| row.cells[index].clone()).collect(),
    };
    Table {
        columns: rows.iter().map(|row| row.label.clone()).collect(),
        groups: vec![(String::new(), variants.iter().enumerate().map(row).collect())],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns_after(choices: &[Choice]) -> Vec<String> {
        let mut played = Played::default();
        choices.iter().for_each(|choice| played.record(choice, VariantResult::default()));
        played.tables().figures.columns
    }

    #[test]
    fn only_plays_under_the_same_load_stand_side_by_side() {
        let of = |scenario: &str, variant: &str| Choice::Scenario {
            scenario: scenario.into(),
            variant: variant.into(),
        };
        let at = |rate, style: &str| Choice::Style { style: style.into(), rate, latency_ms: 200 };
        assert_eq!(columns_after(&[of("a", "x"), of("a", "y"), of("a", "x")]), ["x", "y"]);
        assert_eq!(columns_after(&[of("a", "x"), of("b", "y")]), ["y"]);
        assert_eq!(
            columns_after(&[of("a", "x"), at(5, "sync"), at(5, "async")]),
            ["sync", "async"]
        );
        assert_eq!(columns_after(&[at(5, "sync"), at(9, "async")]), ["async"]);
    }
}
