//! What retries did to the load, and whether failures stopped with their cause.

use starvelab_common::figures::{list, number};
use starvelab_load::LoadResult;

use crate::measure::report::result::{EventResult, VariantResult};

/// A load that ends sooner than this after a fault cannot show a recovery.
const SHORTEST_AFTERMATH_S: f64 = 1.0;

/// The most attempts for each request, among the variant's loads.
pub fn amplification(variant: &VariantResult) -> f64 {
    variant.loads.iter().filter_map(|load| load.stats.amplification).fold(1.0, f64::max)
}

pub fn sentence(variant: &VariantResult) -> Option<String> {
    let clause = |load: &LoadResult| {
        let each = load.stats.amplification.filter(|each| *each >= 1.01)?;
        Some(format!("each request of `{}` into {} attempts", load.name, number(each)))
    };
    let clauses: Vec<_> = variant.loads.iter().filter_map(clause).collect();
    (!clauses.is_empty()).then(|| format!("Retries turned {} on average.", list(&clauses)))
}

fn end_of_the_fault(variant: &VariantResult) -> Option<&EventResult> {
    variant.events.last().filter(|event| event.ends_fault)
}

/// For how long new requests went on arriving after the fault had ended.
fn aftermath_s(variant: &VariantResult, load: &LoadResult) -> Option<f64> {
    let last = load.timeline.iter().rfind(|slice| slice.attempts_per_s > slice.retries_per_s)?;
    Some(last.at_s - end_of_the_fault(variant)?.at_s)
        .filter(|seconds| *seconds >= SHORTEST_AFTERMATH_S)
}

pub fn was_sending_after_the_fault(variant: &VariantResult, load: &LoadResult) -> bool {
    aftermath_s(variant, load).is_some()
}

/// The load that took longest to stop failing, among those that could show it.
fn slowest_to_recover(variant: &VariantResult) -> Option<&LoadResult> {
    let was_hurt = |load: &&LoadResult| load.stats.attempts > load.stats.ok;
    let loads = variant.loads.iter().filter(|load| was_sending_after_the_fault(variant, load));
    let seconds = |load: &LoadResult| load.recovery_s.unwrap_or(f64::INFINITY);
    loads.filter(was_hurt).max_by(|a, b| seconds(a).total_cmp(&seconds(b)))
}

pub fn recovery(variant: &VariantResult) -> Option<String> {
    let (load, event) = (slowest_to_recover(variant)?, &end_of_the_fault(variant)?.label);
    Some(match load.recovery_s {
        None => format!(
            "The failures did not stop: attempts still failed when the load ended, {} s after the event \"{event}\".",
            number(aftermath_s(variant, load)?)
        ),
        Some(0.0) => format!("No attempt that was sent after the event \"{event}\" failed."),
        Some(seconds) => {
            format!("Attempts stopped failing {} s after the event \"{event}\".", number(seconds))
        }
    })
}

/// Retries at least doubled the load, and the failures outlived their cause.
pub fn is_a_storm(variant: &VariantResult) -> bool {
    amplification(variant) >= 2.0
        && slowest_to_recover(variant).is_some_and(|load| load.recovery_s.is_none())
}
