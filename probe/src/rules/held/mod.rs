//! `worker-blocked` and `worker-busy`: one long hold on a worker, or many short ones.

mod scattered;
mod site;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::Report;
use crate::requests::{Route, Routes};
use crate::watch::{Hold, Sample};
use crate::{Kind, Wait};
use scattered::{Minor, Scattered};
use site::Site;

/// One hold this long is a finding.
const LONG_HOLD: Duration = Duration::from_millis(100);

/// Short holds are findings once they add up, within a window, to a number of workers and to a
/// share of their pool.
const WINDOWS: [(Duration, f64, f64); 2] =
    [(Duration::from_millis(400), 0.5, 0.10), (MEMORY, 0.25, 0.05)];
const MEMORY: Duration = Duration::from_secs(2);
/// And only if this many samples caught one, so that a single hiccup is not taken for a pattern.
const MIN_SAMPLES: usize = 8;
/// A place is named if it has this share of the time lost, and was caught this recently.
const MIN_SHARE: f64 = 0.05;
const RECENT: Duration = Duration::from_millis(250);

/// Each pool is judged alone, since the idle threads of one are of no help to another.
#[derive(Default)]
pub(super) struct Held(HashMap<String, PoolHolds>);

#[derive(Default)]
struct PoolHolds {
    sites: HashMap<Place, Site>,
    scattered: Scattered,
    /// The time lost in each recent sample that lost any.
    losses: VecDeque<(Instant, Duration)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    kind: Kind,
    route: Option<Route>,
    line: Option<(Option<String>, Option<u32>)>,
    wait: Option<Wait>,
}

impl Place {
    fn of(hold: &Hold) -> Self {
        // A computation moves from line to line, and is still one fault.
        let stack = hold.stack.as_ref().filter(|_| hold.kind == Kind::WorkerBlocked);
        Self {
            kind: hold.kind,
            route: hold.route,
            line: stack
                .and_then(|stack| stack.site())
                .map(|frame| (frame.file.clone(), frame.line)),
            wait: hold.wait.as_ref().map(|(wait, _)| *wait),
        }
    }
}

impl Held {
    pub fn record(&mut self, sample: &Sample) {
        for hold in &sample.holds {
            self.0.entry(hold.pool.clone()).or_default();
        }
        for (name, pool) in &mut self.0 {
            pool.record(sample.holds.iter().filter(|hold| hold.pool == *name), sample);
        }
    }

    /// `block_in_place` on a full pool leaves a worker without a thread. Without stacks that
    /// looks like a blocked one, so `pool_is_full` sets aside the holds that have none.
    pub fn judge(&mut self, sample: &Sample, routes: &Routes, pool_is_full: bool) -> Vec<Report> {
        let judge = |(name, pool): (&String, &mut PoolHolds)| {
            let workers = sample.workers.iter().filter(|worker| worker.pool == *name).count();
            let mut reports = pool.judge(workers, sample, routes, pool_is_full);
            reports.iter_mut().for_each(|report| report.key += name);
            reports
        };
        self.0.iter_mut().flat_map(judge).collect()
    }

    pub fn busy_stack_read_at(&self, route: Option<Route>) -> Option<Instant> {
        let place = Place { kind: Kind::WorkerBusy, route, line: None, wait: None };
        self.0.values().filter_map(|pool| pool.sites.get(&place)?.stack_read_at).max()
    }
}

impl PoolHolds {
    fn record<'a>(&mut self, holds: impl Iterator<Item = &'a Hold>, sample: &Sample) {
        let now = sample.at;
        let mut by_place: HashMap<Place, Vec<&Hold>> = HashMap::new();
        for hold in holds {
            by_place.entry(Place::of(hold)).or_default().push(hold);
        }
        if let held @ 1.. = by_place.values().map(Vec::len).sum::<usize>() {
            self.losses.push_back((now, sample.weight * held as u32));
        }
        for (place, holds) in by_place {
            self.sites
                .entry(place)
                .or_insert_with(|| Site::new(holds[0], now - sample.weight))
                .record(&holds, sample);
        }
        forget_old(&mut self.losses, now);
        self.sites.retain(|_, site| site.age(now));
    }

    fn judge(
        &mut self,
        workers: usize,
        sample: &Sample,
        routes: &Routes,
        pool_is_full: bool,
    ) -> Vec<Report> {
        let now = sample.at;
        let adds_up = WINDOWS.iter().any(|&(window, least, share)| {
            let (samples, lost) = within(&self.losses, window, now);
            let enough = least.max(share * workers as f64);
            samples >= MIN_SAMPLES && lost.div_duration_f64(window) >= enough
        });
        let (_, all_lost) = within(&self.losses, MEMORY, now);

        let (mut reports, mut minor) = (Vec::new(), Vec::new());
        for (place, site) in &mut self.sites {
            if pool_is_full && place.kind == Kind::WorkerBlocked && site.example.stack.is_none() {
                continue;
            }
            let (samples, lost) = within(&site.losses, MEMORY, now);
            let is_minor = lost.div_duration_f64(all_lost) < MIN_SHARE;
            let contributes = samples >= 3 && !is_minor && within(&site.losses, RECENT, now).0 > 0;
            let held_long = site.long_hold_at.is_some_and(|at| now - at < RECENT);
            if held_long || (adds_up && contributes) {
                site.reported_at = Some(now);
                reports.push(site.report(place, sample, routes));
            } else if is_minor {
                minor.push(Minor { place, site, lost });
            }
        }
        if adds_up && within(&self.losses, RECENT, now).0 > 0 {
            reports.extend(self.scattered.judge(&minor, all_lost, sample));
        }
        reports
    }
}

/// Returns whether there was anything to forget.
fn forget_old(losses: &mut VecDeque<(Instant, Duration)>, now: Instant) -> bool {
    let old = losses.partition_point(|(at, _)| now - *at >= MEMORY);
    losses.drain(..old).count() > 0
}

/// How many of `losses` fall in the last `window`, and their sum.
fn within(
    losses: &VecDeque<(Instant, Duration)>,
    window: Duration,
    now: Instant,
) -> (usize, Duration) {
    let recent = losses.iter().rev().take_while(|(at, _)| now - *at < window);
    recent.fold((0, Duration::ZERO), |(count, sum), (_, lost)| (count + 1, sum + *lost))
}
