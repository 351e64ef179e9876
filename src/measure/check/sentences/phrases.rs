//! Figures and harm in words.

use std::collections::BTreeMap;

use starvelab_common::figures::{list, number};
use starvelab_load::Failure;

use crate::measure::check::harm::Harm;

pub fn ms(seconds: f64) -> String {
    format!("{} ms", number(1000.0 * seconds))
}

pub fn percent(share: f64) -> String {
    format!("{}%", number((1000.0 * share).round() / 10.0))
}

/// Such as "was stalled for 60% of the time, for up to 300 ms".
pub fn suffering(harm: &Harm) -> String {
    let stalled = (harm.stalls > 0).then(|| {
        format!(
            "was stalled for {} of the time, for up to {}",
            percent(harm.stalled_share()),
            ms(harm.longest_wait())
        )
    });
    let failed = (harm.failed() > 0).then(|| {
        format!(
            "failed {} of its requests ({})",
            percent(harm.failed_share()),
            failures(&harm.failures)
        )
    });
    let parts = Vec::from_iter(stalled.into_iter().chain(failed));
    if parts.is_empty() {
        "was never stalled, and never failed".into()
    } else {
        parts.join(", and ")
    }
}

pub fn failures(failures: &BTreeMap<Failure, usize>) -> String {
    let describe = |failure: &Failure| match failure {
        Failure::Status(status) if status.as_u16() < 400 => {
            format!("answered {status}, unlike at rest")
        }
        Failure::Status(status) => format!("answered {status}"),
        Failure::OtherContentType => "answered with another content type than at rest".into(),
        Failure::OtherBody => "answered with another body than at rest".into(),
        Failure::Timeout => "timed out".into(),
        _ => "lost the connection".into(),
    };
    let mut kinds: Vec<String> = failures.keys().map(describe).collect();
    kinds.dedup();
    list(&kinds)
}
