//! What the clients saw.

use starvelab_common::figures::{list, number, with_unit};
use starvelab_load::LoadResult;

use super::wording::about;
use super::{retries, threads};
use crate::measure::report::result::VariantResult;

fn failing_loads(variant: &VariantResult) -> impl Iterator<Item = &LoadResult> {
    variant.loads.iter().filter(|load| load.stats.failed > 0)
}

/// Such as "93% of `orders` and 90% of `health` timed out".
fn shares(variant: &VariantResult) -> Option<String> {
    let how = |load: &LoadResult| match Vec::from_iter(load.stats.failures.keys())[..] {
        [only] if only == "timeout" => "timed out".to_owned(),
        [only] if only.starts_with("http_") => only.replace("http_", "got "),
        _ => "failed".to_owned(),
    };
    let share = |load: &&LoadResult| {
        format!("{} of `{}`", with_unit(load.stats.failed_percent, "%"), load.name)
    };
    let loads: Vec<_> = failing_loads(variant).collect();
    let alike = loads.chunk_by(|a, b| how(a) == how(b));
    let clauses = alike.map(|loads| {
        format!("{} {}", list(&Vec::from_iter(loads.iter().map(share))), how(loads[0]))
    });
    (!loads.is_empty()).then(|| list(&Vec::from_iter(clauses)))
}

pub fn what_failed(variant: &VariantResult) -> Option<String> {
    let cpu = threads::cpu_used(variant).filter(|_| variant.timed_out_loads().next().is_some());
    Some(format!(
        "{}{}.",
        shares(variant)?,
        cpu.map(|cpu| format!(", while {cpu}")).unwrap_or_default()
    ))
}

pub fn alike_in_all(variants: &[&VariantResult]) -> Option<String> {
    let first = shares(variants.first()?)?;
    let is_alike = |variant: &&VariantResult| {
        shares(variant).as_ref() == Some(&first)
            && retries::sentence(variant).or(server_was_down(variant)).is_none()
    };
    (variants.len() > 1 && variants.iter().all(is_alike))
        .then(|| format!("The same requests failed in every variant: {first}."))
}

/// A refusal is quick, so the median of all requests says nothing about those that were served.
pub fn served_beside_refusals(variant: &VariantResult) -> Option<String> {
    let is_refusal = |cause: &String| cause == "http_503" || cause == "http_429";
    let load = failing_loads(variant).find(|load| load.stats.failures.keys().all(is_refusal))?;
    let median = number(load.stats.served_p50_ms?);
    Some(format!("The requests of `{}` that were served took a median of {median} ms.", load.name))
}

/// Only of `--target`: a lab that the run started goes down when its scenario says so.
pub fn server_was_down(variant: &VariantResult) -> Option<String> {
    if variant.server_flags.is_some() {
        return None;
    }
    if variant.restarted {
        return Some("The server was restarted during the run.".into());
    }
    let loads = variant.loads.iter();
    let refused: u64 = loads.filter_map(|load| load.stats.failures.get("connection_refused")).sum();
    (refused > 0).then(|| {
        format!("The server was not listening for part of the run, as when it has stopped or is being restarted: {refused} requests could not connect.")
    })
}

pub fn none_failed(variants: &[&VariantResult]) -> Option<String> {
    let sound: Vec<_> = variants.iter().copied().filter(|one| shares(one).is_none()).collect();
    let first_load = &sound.first()?.loads.first()?.name;
    let median = |variant: &&VariantResult| {
        with_unit(variant.load(first_load).and_then(|load| load.stats.p50_ms), " ms")
    };
    let mut medians: Vec<_> = sound.iter().map(median).collect();
    if medians.iter().all(|median| *median == medians[0]) {
        medians.truncate(1);
    }
    let text =
        format!("No request failed, and the median of `{first_load}` was {}.", list(&medians));
    Some(about(&sound, &text))
}
