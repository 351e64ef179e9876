//! A result as one page, to attach to a post-mortem. `assets/report/` draws it.

use serde_json::{Value, json};

use super::baseline::Comparison;
use super::card::Card;
use super::conclusions::{shown_findings, what_was_not_found};
use super::fix::Fix;
use super::result::{ExpectationResult, ScenarioResult, VariantResult};
use super::table::Table;
use crate::measure::page::{self, FindSource, FindingView, LessonCode};

pub fn render(
    result: &ScenarioResult,
    comparison: Option<&Comparison>,
    code: LessonCode,
) -> String {
    let findings: Vec<_> =
        result.variants.iter().map(|variant| findings(variant, code.around)).collect();
    // The diagnosis has each frame's full path, and `check` has a copy of its own.
    let mut shown = result.clone();
    shown.own_fields.remove("diagnosis");
    shown.variants.iter_mut().for_each(|variant| variant.diagnosis = None);
    let data = json!({
        "result": shown,
        "about": what_was_measured(&result.variants),
        "cards": Card::all_of(result),
        "expectations": expectations(result),
        "table": Table::of(result),
        "comparison": comparison,
        "findings": findings,
        "fixes": Fix::all_of(&result.variants, code),
        "not_found": what_was_not_found(&result.variants),
    });
    page::render("report", &data)
}

/// Whoever is sent the page could take a lesson for an incident, or the model for .NET.
fn what_was_measured(variants: &[VariantResult]) -> String {
    let is_lab = |one: &VariantResult| {
        one.server_flags.is_some() || one.metrics.contains_key("backend_queries")
    };
    let has_pool = |one: &VariantResult| one.metrics.contains_key("pool_threads");
    let lab = variants.iter().any(is_lab).then_some(
        "This is a lab run: generated load on starvelab's own example server, not on a real service.",
    );
    let pool = variants.iter().any(has_pool).then_some(
        "The .NET-style pool is a model of .NET's thread pool, written in Rust. No .NET code ran.",
    );
    Vec::from_iter(lab.into_iter().chain(pool)).join(" ")
}

fn expectations(result: &ScenarioResult) -> Vec<Value> {
    let row = |(variant, one): (&VariantResult, &ExpectationResult)| {
        json!({
            "variant": variant.name,
            "figure": one.figure,
            "expected": one.expected,
            "measured": one.measured_text(),
            "held": one.held,
        })
    };
    result.expectations().map(row).collect()
}

fn findings(variant: &VariantResult, find_source: FindSource) -> Vec<FindingView> {
    let view = |finding| match variant.server_flags {
        Some(_) => FindingView::with_source(finding, find_source),
        None => FindingView::new(finding),
    };
    shown_findings(variant).map(view).collect()
}
