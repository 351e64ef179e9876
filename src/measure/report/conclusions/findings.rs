//! Which of the probe's findings to show, and what its silence means.

use std::collections::BTreeSet;

use starvelab_probe::{Finding, Kind};

use super::backend::{Role, role};
use super::wording::names;
use crate::measure::report::result::VariantResult;

/// Requests that wait for a slow backend look stuck to the probe, which cannot see the backend.
/// The conclusions name the real cause, so that finding stays only in the JSON.
pub fn shown_findings(variant: &VariantResult) -> impl Iterator<Item = &Finding> {
    let backend_is_the_cause = role(variant) == Some(Role::Cause);
    let findings = variant.findings().iter();
    findings.filter(move |found| !(backend_is_the_cause && found.kind == Kind::RequestsStuck))
}

/// What was measured, and proves no fault.
pub fn notes(variants: &[VariantResult]) -> Vec<String> {
    let of = |variant: &VariantResult| {
        let notes = variant.notes.iter();
        Vec::from_iter(
            notes.map(|note| format!("Worth a look, in {}: {}", names(&[variant]), note.summary)),
        )
    };
    variants.iter().flat_map(of).collect()
}

pub fn what_was_not_found(variants: &[VariantResult]) -> Vec<String> {
    let watched = || variants.iter().filter(|variant| variant.diagnosis.is_some());
    let quiet: Vec<_> =
        watched().filter(|variant| shown_findings(variant).next().is_none()).collect();
    let mut sentences = notes(variants);
    let is_outside = watched().any(|variant| variant.from_outside);
    if !quiet.is_empty() && is_outside {
        sentences.push(format!("During {}, no worker was found held for long.", names(&quiet)));
    } else if !quiet.is_empty() {
        sentences.push(format!(
            "During {}, the probe found no worker held for long, and no full blocking pool. It sees only the threads of its own process: not a slow dependency, a proxy or the network.",
            names(&quiet)
        ));
    }
    let limits: BTreeSet<_> = watched().flat_map(|variant| &variant.probe_limits).collect();
    let of = if is_outside { "--pid" } else { "the probe" };
    sentences.extend(limits.into_iter().map(|limit| format!("A limit of {of} here: {limit}")));
    sentences
}
