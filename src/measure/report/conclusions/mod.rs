//! What a run shows, in plain sentences. Each comes from a small rule over the result, which says
//! nothing unless the run measured evidence for it.

mod backend;
mod failures;
mod findings;
mod jobs;
mod next_step;
mod retries;
#[cfg(test)]
mod tests;
mod threads;
mod wording;

use std::collections::BTreeSet;

use starvelab_common::figures::{list, number};

pub use self::findings::{notes, shown_findings, what_was_not_found};
pub use self::next_step::what_to_do;
pub use self::retries::was_sending_after_the_fault;
use self::wording::about;
use super::headroom;
use super::result::VariantResult;

/// A scenario's own metric is worth a sentence if one variant has this many times another's.
const NOTABLE_RATIO: f64 = 2.0;

pub fn draw(variants: &[VariantResult]) -> Vec<String> {
    let loaded: Vec<_> = variants.iter().filter(|variant| variant.was_fully_loaded()).collect();
    let has_plain_load =
        |variant: &&VariantResult| variant.loads.iter().any(|load| load.jobs.is_none());
    let mut variants: Vec<_> = loaded.iter().copied().filter(has_plain_load).collect();
    // Where clients retry, the storm is the story.
    variants.sort_by(|a, b| retries::amplification(b).total_cmp(&retries::amplification(a)));

    let mut paragraphs = match failures::alike_in_all(&variants) {
        Some(alike) => vec![alike],
        None => variants.iter().copied().filter_map(paragraph).collect(),
    };
    paragraphs.extend(backend::sentences(&variants));
    paragraphs.extend(backend::measured_by_postgres(&variants));
    paragraphs.extend(failures::none_failed(&variants));
    paragraphs.extend(loaded.iter().copied().flat_map(jobs::sentences));
    paragraphs.extend(own_metrics(&loaded));
    paragraphs
}

fn paragraph(variant: &VariantResult) -> Option<String> {
    let mut harm = [failures::what_failed(variant), retries::recovery(variant)];
    let retries = retries::sentence(variant);
    if retries.is_some() {
        harm.reverse();
    }
    let sentences = [failures::server_was_down(variant), retries].into_iter().chain(harm).chain([
        failures::served_beside_refusals(variant),
        threads::waited_for_a_core(variant),
        threads::capacity(variant),
        variant.headroom.as_ref().map(headroom::sentence),
        threads::blocking_per_request(variant),
    ]);
    let sentences: Vec<_> = sentences.flatten().collect();
    (!sentences.is_empty()).then(|| about(&[variant], &sentences.join(" ")))
}

/// The scenario's own metrics, where the variants are far apart in them.
fn own_metrics(variants: &[&VariantResult]) -> Option<String> {
    let all = variants.iter().flat_map(|variant| &variant.metrics);
    let names: BTreeSet<_> =
        all.filter(|(_, metric)| !metric.standard).map(|(name, _)| name).collect();
    let contrast = |name: &String| {
        let figures =
            variants.iter().filter_map(|one| Some((one.metrics.get(name)?.figure(), &one.name)));
        let least = figures.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let most = figures.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let [from, to] =
            [least, most].map(|(figure, with)| format!("{} with `{with}`", number(figure)));
        (most.0 > NOTABLE_RATIO * least.0.max(0.0))
            .then(|| format!("`{name}` (from {from} to {to})"))
    };
    let contrasts: Vec<_> = names.into_iter().filter_map(contrast).collect();
    (variants.len() > 1 && !contrasts.is_empty())
        .then(|| format!("Inside the server, the variants differ in {}.", list(&contrasts)))
}
