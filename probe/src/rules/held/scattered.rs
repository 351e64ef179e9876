//! Short holds on so many routes or lines that none stands out, as from a synchronous driver that
//! every handler calls. Together they are one finding.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{MEMORY, Place, Site, within};
use crate::Finding;
use crate::rules::Report;
use crate::rules::wording::{advice, doing, time};
use crate::watch::Sample;

/// A place with too small a share of the time lost to be named by itself.
pub(super) struct Minor<'a> {
    pub place: &'a Place,
    pub site: &'a Site,
    pub lost: Duration,
}

/// The finding's past, while it lasts.
#[derive(Default)]
pub(super) struct Scattered {
    reported_at: Option<Instant>,
    lost: Duration,
    most_threads: usize,
}

impl Scattered {
    /// A report if these places have most of `all_lost`. It points at their costliest line.
    pub fn judge(
        &mut self,
        minor: &[Minor],
        all_lost: Duration,
        sample: &Sample,
    ) -> Option<Report> {
        let lost: Duration = minor.iter().map(|one| one.lost).sum();
        if lost * 2 < all_lost {
            return None;
        }
        let mut by_line = HashMap::new();
        for one in minor {
            let line = Place { route: None, ..one.place.clone() };
            by_line.entry(line).or_insert((Duration::ZERO, one.site)).0 += one.lost;
        }
        let (line, (lost_there, site)) = by_line.into_iter().max_by_key(|(_, (lost, _))| *lost)?;

        let gap = self.reported_at.replace(sample.at).map_or(MEMORY, |at| sample.at - at);
        if gap >= MEMORY {
            (self.lost, self.most_threads) = (Duration::ZERO, 1);
        }
        self.lost += minor.iter().map(|one| within(&one.site.losses, gap, sample.at).1).sum();
        let held = sample.holds.iter().filter(|hold| hold.pool == site.example.pool);
        self.most_threads = self.most_threads.max(held.count());

        let mut evidence = vec![format!(
            "Workers have lost {} in the last {}, in {} places that differ in route or line.",
            time(lost),
            time(MEMORY),
            minor.len(),
        )];
        if line.line.is_some() {
            let share = 100.0 * lost_there.div_duration_f64(lost);
            evidence.push(format!("The costliest line has {share:.0}% of that."));
        }
        Some(Report {
            key: "scattered".into(),
            since: minor.iter().map(|one| one.site.since).min()?,
            stack: site.example.stack.clone(),
            finding: Finding {
                kind: line.kind,
                waits_on: line.wait,
                headline: format!("in many places, workers are {}", doing(line.kind, line.wait)),
                evidence,
                advice: advice(line.kind, line.wait).into(),
                threads: self.most_threads,
                time_lost_ms: self.lost.as_millis() as u64,
                ..Finding::default()
            },
        })
    }
}
