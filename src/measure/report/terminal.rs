//! A result as text. `console` leaves out the colours under `NO_COLOR` and in a pipe.

use console::{Alignment, measure_text_width, pad_str, style};
use starvelab_common::figures::list;
use starvelab_common::terminal::wrap;
use starvelab_diagnose::same_cause;
use starvelab_probe::Finding;

use super::baseline::Comparison;
use super::conclusions::{notes, shown_findings};
use super::result::ScenarioResult;
use super::table::Table;

const GUTTER: usize = 3;

pub fn render(result: &ScenarioResult, comparison: Option<&Comparison>) -> String {
    let mut paragraphs = vec![style(title(result)).bold().to_string()];
    if comparison.is_none_or(|comparison| !comparison.is_complete) {
        paragraphs.push(table(&Table::of(result)));
    }
    if let Some(Comparison { caption, tables, .. }) = comparison {
        paragraphs.push(wrap(caption, ""));
        paragraphs.extend(tables.iter().map(table));
    }
    paragraphs.extend(result.conclusions.iter().map(|sentence| wrap(sentence, "")));
    paragraphs.push(diagnosis(result));
    let notes = notes(&result.variants).into_iter();
    paragraphs.extend(notes.map(|note| wrap(&note.replace(char::is_control, " "), "")));
    paragraphs.extend(result.lesson.split("\n\n").map(|paragraph| wrap(paragraph, "")));
    paragraphs
        .extend(result.warnings.iter().map(|text| style(wrap(text, "")).yellow().to_string()));
    paragraphs.push(verdict(result));
    paragraphs
        .extend(result.what_to_do.iter().map(|step| wrap(&format!("What to do: {step}"), "")));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

/// A lesson's title could be taken for a measurement.
fn title(result: &ScenarioResult) -> String {
    match result.lesson.is_empty() {
        true => result.title.clone(),
        false => format!("Scenario: {}", result.title),
    }
}

/// A line for each scenario of a longer run, and a count.
pub fn summary(results: &[ScenarioResult]) -> String {
    let width = results.iter().map(|result| result.scenario.len()).max().unwrap_or(0);
    let line = |result: &ScenarioResult| {
        let mark = match (result.valid, result.passed) {
            (false, _) => style("invalid").yellow(),
            (true, false) => style("FAILED ").red(),
            (true, true) => style("passed ").green(),
        };
        format!("{mark}  {:width$}  {}\n", result.scenario, result.title)
    };
    let passed = results.iter().filter(|result| result.passed).count();
    format!(
        "{}\n{passed} of {} scenarios passed.",
        results.iter().map(line).collect::<String>(),
        results.len()
    )
}

fn table(table: &Table) -> String {
    if table.groups.is_empty() {
        return String::new();
    }
    // A baseline's names and words come from a file.
    let plain = |text: &str| text.replace(char::is_control, " ");
    let height = table.columns.iter().map(|name| name.lines().count()).max().unwrap_or(0);
    let heading = |line| {
        let names = table.columns.iter().map(|name| name.lines().nth(line).unwrap_or_default());
        [String::new()]
            .into_iter()
            .chain(names.map(|name| style(plain(name)).bold().to_string()))
            .collect()
    };
    let mut lines: Vec<Vec<_>> = (0..height).map(heading).collect();
    for (group, rows) in &table.groups {
        lines.push(vec![style(plain(group)).bold().to_string()]);
        for row in rows {
            let cells = row.cells.iter().map(|cell| match cell.alarming {
                true => style(plain(&cell.text)).red().to_string(),
                false => plain(&cell.text),
            });
            lines.push([format!("  {}", plain(&row.label))].into_iter().chain(cells).collect());
        }
    }
    let width = |column: usize| {
        lines.iter().filter_map(|line| line.get(column)).map(|cell| measure_text_width(cell)).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let align = |(column, cell): (usize, &String)| match column {
        0 => pad_str(cell, widths[0], Alignment::Left, None).into_owned(),
        _ => pad_str(cell, widths[column] + GUTTER, Alignment::Right, None).into_owned(),
    };
    let aligned = lines
        .iter()
        .map(|line| line.iter().enumerate().map(align).collect::<String>().trim_end().to_owned());
    aligned.collect::<Vec<_>>().join("\n")
}

/// Each cause once, as it stood at its worst, with the variants in which it was found.
fn diagnosis(result: &ScenarioResult) -> String {
    let mut causes: Vec<(&Finding, Vec<String>)> = Vec::new();
    for variant in &result.variants {
        for finding in shown_findings(variant).take(2) {
            let known = causes.iter().position(|(known, _)| same_cause(known, finding));
            let (worst, names) = match known {
                Some(at) => &mut causes[at],
                None => causes.push_mut((finding, Vec::new())),
            };
            *worst = std::cmp::max_by_key(*worst, finding, |found| found.time_lost_ms);
            names.extend((variant.name != "default").then(|| format!("`{}`", variant.name)));
            names.dedup();
        }
    }
    let (mut lines, mut advised) = (Vec::new(), Vec::new());
    for (finding, names) in causes {
        if lines.is_empty() {
            lines.push(match result.variants.iter().any(|variant| variant.from_outside) {
                true => "Samples of the server's threads, taken from outside, found:".into(),
                false => {
                    "The probe, a library in the server that samples its threads, found:".into()
                }
            });
        }
        let during =
            if names.is_empty() { String::new() } else { format!(", during {}", list(&names)) };
        lines.push(format!("{}{during}", style(finding.kind).red().bold()));
        lines.push(wrap(&finding.summary, "  "));
        if !advised.contains(&&finding.advice) {
            lines.push(wrap(&finding.advice, "  "));
            advised.push(&finding.advice);
        }
    }
    lines.join("\n")
}

fn verdict(result: &ScenarioResult) -> String {
    if !result.valid {
        let errors = result.errors.iter().map(|error| wrap(error, "  ")).collect::<Vec<_>>();
        return format!(
            "{}\n{}",
            style("This run has no verdict.").yellow().bold(),
            errors.join("\n")
        );
    }
    let count = result.expectations().count();
    let missed: Vec<_> =
        result.expectations().filter(|(_, expectation)| expectation.held != Some(true)).collect();
    if missed.is_empty() {
        return match count {
            0 => String::new(),
            1 => style("The expectation held.").green().to_string(),
            2 => style("Both expectations held.").green().to_string(),
            _ => style(format!(
                "All {count} expectations held: the run went as the scenario predicts."
            ))
            .green()
            .to_string(),
        };
    }
    let mut text =
        style(format!("{} of {count} expectations failed:", missed.len())).red().bold().to_string();
    for (variant, expectation) in missed {
        text += &format!("\n  {}: {}", variant.name, expectation.describe());
    }
    text
}
