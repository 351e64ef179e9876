//! Short stalls on so many routes or lines that none stands out, as from a synchronous driver that
//! every handler calls. Together they are one finding.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::losses::within;
use super::place::{Place, PlaceHistory};
use crate::diagnosis::Finding;
use crate::rules::classified::ClassifiedSample;
use crate::rules::detection::Detection;
use crate::thresholds::HISTORY;
use crate::wording::{advice, doing, time};

/// A place with too small a share of the time lost to be named by itself.
pub(super) struct MinorPlace<'a> {
    pub place: &'a Place,
    pub history: &'a PlaceHistory,
    pub lost: Duration,
}

/// The finding's totals, while it lasts.
#[derive(Default)]
pub(super) struct Scattered {
    reported_at: Option<Instant>,
    lost: Duration,
    most_threads: usize,
}

impl Scattered {
    /// A detection if these places have most of `all_lost`. It points at the line that cost the
    /// most.
    pub fn judge(
        &mut self,
        minor: &[MinorPlace],
        all_lost: Duration,
        sample: &ClassifiedSample,
    ) -> Option<Detection> {
        let lost: Duration = minor.iter().map(|one| one.lost).sum();
        if lost * 2 < all_lost {
            return None;
        }
        let mut by_line = HashMap::new();
        for one in minor {
            let line = Place { route: None, ..one.place.clone() };
            by_line.entry(line).or_insert((Duration::ZERO, one.history)).0 += one.lost;
        }
        let (line, (lost_there, history)) =
            by_line.into_iter().max_by_key(|(_, (lost, _))| *lost)?;

        let gap = self.reported_at.replace(sample.at).map_or(HISTORY, |at| sample.at - at);
        if gap >= HISTORY {
            (self.lost, self.most_threads) = (Duration::ZERO, 1);
        }
        self.lost += minor.iter().map(|one| within(&one.history.losses, gap, sample.at).1).sum();
        let stalled = sample.stalls.iter().filter(|stall| stall.pool == history.example.pool);
        self.most_threads = self.most_threads.max(stalled.count());

        let mut evidence = vec![format!(
            "This has cost {} of worker time in the last {}, spread over {} combinations of route and line.",
            time(lost),
            time(HISTORY),
            minor.len(),
        )];
        if line.line.is_some() {
            let share = 100.0 * lost_there.div_duration_f64(lost);
            evidence.push(format!("The line that cost the most accounts for {share:.0}% of that."));
        }
        Some(Detection {
            key: "scattered".into(),
            since: minor.iter().map(|one| one.history.since).min()?,
            stack: history.example.stack.clone(),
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
