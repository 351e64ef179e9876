//! What the lab's backend had to do with the timeouts.

use starvelab_common::figures::number;
use starvelab_load::LoadResult;

use super::retries::is_a_storm;
use super::wording::about;
use crate::measure::report::result::VariantResult;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Cause,
    /// Queries outlasted a timeout, but something else may have too.
    Suspect,
    Innocent,
}

pub fn role(variant: &VariantResult) -> Option<Role> {
    let (longest, timeout) = (variant.backend_longest_ms?, shortest_timeout(variant)?);
    if longest >= timeout {
        let starved = variant.findings().iter().any(|found| found.kind.is_starvation());
        // The slow queries may be those of a load that had the patience for them.
        let has_patient_load = variant
            .loads
            .iter()
            .any(|load| load.timeout_ms > longest && load.stats.max_ms >= Some(timeout));
        return Some(if starved || has_patient_load || !had_enough_queries(variant) {
            Role::Suspect
        } else {
            Role::Cause
        });
    }
    // Many quick queries, one after another, can add up to a timeout.
    let attempts: u64 = variant.loads.iter().map(|load| load.stats.attempts).sum();
    let one_query_each = variant.increase("backend_queries")? <= attempts as f64;
    (longest < timeout / 2.0 && one_query_each).then_some(Role::Innocent)
}

/// Whether the backend held about as many queries as there were requests on their way to a timeout.
fn had_enough_queries(variant: &VariantResult) -> bool {
    let waited_s =
        |load: &LoadResult| load.stats.failures["timeout"] as f64 * load.timeout_ms / 1000.0;
    let waiting = variant.timed_out_loads().map(waited_s).sum::<f64>() / variant.duration_s;
    variant.metrics.get("backend_in_flight").is_some_and(|queries| queries.peak >= 0.75 * waiting)
}

fn shortest_timeout(variant: &VariantResult) -> Option<f64> {
    variant.timed_out_loads().map(|load| load.timeout_ms).reduce(f64::min)
}

/// One for each role that the backend had in any variant.
pub fn sentences(variants: &[&VariantResult]) -> impl Iterator<Item = String> {
    // In a storm the backend is slow because of the retries.
    let variants: Vec<_> = variants.iter().copied().filter(|one| !is_a_storm(one)).collect();
    [Role::Cause, Role::Suspect, Role::Innocent].into_iter().filter_map(move |wanted| {
        let alike: Vec<_> =
            variants.iter().copied().filter(|one| role(one) == Some(wanted)).collect();
        let longest =
            number(alike.iter().filter_map(|one| one.backend_longest_ms).reduce(f64::max)?);
        let timeout = number(alike.iter().copied().filter_map(shortest_timeout).reduce(f64::min)?);
        let claim = match wanted {
            Role::Cause => "The backend is the cause of the timeouts: its queries took as long as",
            Role::Suspect => {
                "Some backend queries outlasted the timeout, though they may not be its only cause: they took as long as"
            }
            Role::Innocent => {
                "No backend query was slow enough to cause a timeout: the longest seen took"
            }
        };
        Some(about(
            &alike,
            &format!("{claim} {longest} ms, and clients gave up after {timeout} ms."),
        ))
    })
}

/// The database's own figures, for the first variant in which requests timed out.
pub fn measured_by_postgres(variants: &[&VariantResult]) -> Option<String> {
    let variant = variants.iter().find(|one| one.timed_out_loads().next().is_some())?;
    let active = variant.metrics.get("database_active")?.peak;
    let text = format!(
        "By PostgreSQL's own account, queries took {} ms on average, and it was seen to run up to {} at once.",
        number(variant.backend_ms?),
        number(active)
    );
    Some(about(&[variant], &text))
}
