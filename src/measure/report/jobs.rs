//! The rows and sentences about jobs that a load followed to their end.

use super::{Row, VariantResult};
use starvelab_common::figures::number;
use starvelab_load::{Failure, JobStats, LoadResult};

pub fn rows(loads: &[Option<&LoadResult>]) -> Vec<Row> {
    let jobs: Vec<_> = loads.iter().map(|load| (*load)?.jobs.as_ref()).collect();
    if jobs.iter().all(Option::is_none) {
        return Vec::new();
    }
    let each = |figure: fn(&JobStats) -> Option<f64>| jobs.iter().map(move |jobs| figure((*jobs)?));
    vec![
        Row::new("jobs accepted", "", each(|jobs| Some(jobs.accepted as f64))),
        Row::new("jobs finished", "", each(|jobs| Some(jobs.finished as f64))),
        Row::of_trouble("jobs lost", "", each(|jobs| Some(jobs.lost as f64))),
        Row::new("requests a job", "", each(|jobs| jobs.requests_each)),
        Row::new("client knew after", " ms", each(|jobs| jobs.delay_p50_ms)),
    ]
}

/// What became of a variant's jobs, for each load that followed any.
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
                "all {accepted} jobs finished. A client knew after {} ms, for {} request{}",
                number(delay),
                number(requests),
                if requests > 1.0 { "s" } else { "" },
            ),
            _ => format!("{finished} of {accepted} accepted jobs finished"),
        };
        Some(format!("With `{}`, {outcome}.", variant.name))
    })
}
