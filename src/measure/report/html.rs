//! A result as one page, to attach to a post-mortem. `assets/report/` draws it.

use serde_json::json;

use super::baseline::Comparison;
use super::conclusions::{shown_findings, what_was_not_found};
use super::result::{ScenarioResult, VariantResult};
use super::table::Table;
use crate::measure::page::{self, FindSource, FindingView};

pub fn render(
    result: &ScenarioResult,
    comparison: Option<&Comparison>,
    find_source: FindSource,
) -> String {
    let findings: Vec<_> =
        result.variants.iter().map(|variant| findings(variant, find_source)).collect();
    // The diagnosis has each frame's full path, and `check` has a copy of its own.
    let mut shown = result.clone();
    shown.own_fields.remove("diagnosis");
    shown.variants.iter_mut().for_each(|variant| variant.diagnosis = None);
    let data = json!({
        "result": shown,
        "table": Table::of_run(&result.variants),
        "comparison": comparison,
        "findings": findings,
        "not_found": what_was_not_found(&result.variants),
    });
    page::render("report", &data)
}

fn findings(variant: &VariantResult, find_source: FindSource) -> Vec<FindingView> {
    let view = |finding| match variant.server_flags {
        Some(_) => FindingView::with_source(finding, find_source),
        None => FindingView::new(finding),
    };
    shown_findings(variant).map(view).collect()
}
