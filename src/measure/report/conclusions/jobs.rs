//! What became of the jobs that a load followed to their end.

use super::wording::about;
use crate::measure::report::result::VariantResult;
use starvelab_common::figures::number;
use starvelab_load::{Failure, JobStats};

/// One for each load that followed any.
pub fn sentences(variant: &VariantResult) -> impl Iterator<Item = String> {
    variant.loads.iter().filter_map(|load| {
        let jobs = load.jobs.as_ref()?;
        let JobStats { accepted, finished, lost, .. } = *jobs;
        let unaccepted = load.stats.ok + load.stats.failed - accepted;
        let failed = *load.stats.failures.get(&Failure::JobFailed.to_string()).unwrap_or(&0);
        let outcome = match (lost, failed, unaccepted, jobs.delay_p50_ms.zip(jobs.requests_each)) {
            (1.., ..) => format!("{lost} of {accepted} accepted jobs were lost"),
            (_, 1.., ..) => format!("{failed} of {accepted} accepted jobs failed"),
            (.., 1.., _) => {
                format!("{finished} jobs finished, and {unaccepted} clients saw their request fail")
            }
            (.., Some((delay, requests))) if finished == accepted => format!(
                "All {accepted} jobs finished. A client learned of its job's end {} ms after it, and made {} request{} in all",
                number(delay),
                number(requests),
                if requests > 1.0 { "s" } else { "" },
            ),
            _ => format!("{finished} of {accepted} accepted jobs finished"),
        };
        Some(about(&[variant], &format!("{outcome}.")))
    })
}
