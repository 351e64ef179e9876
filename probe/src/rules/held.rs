//! `worker-blocked` and `worker-busy`: one long hold on a worker, or many short ones.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::Report;
use super::wording::{advice, count, doing, serving, time};
use crate::requests::{Route, Routes};
use crate::stacks::Role;
use crate::watch::{Hold, Sample};
use crate::{Finding, Kind, Wait, WorkerState};

/// One hold this long is a finding.
const LONG_HOLD: Duration = Duration::from_millis(100);

/// Short holds are findings once they add up, within a window, to a number of workers and to a
/// share of all workers.
const WINDOWS: [(Duration, f64, f64); 2] = [
    (Duration::from_millis(400), 0.5, 0.10),
    (MEMORY, 0.25, 0.05),
];
const MEMORY: Duration = Duration::from_secs(2);
/// And only if this many samples caught one, so that a single hiccup is not taken for a pattern.
const MIN_SAMPLES: usize = 8;
/// A place is named if it has this share of the time lost, and was caught this recently.
const MIN_SHARE: f64 = 0.05;
const RECENT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Held {
    sites: HashMap<Place, Site>,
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

struct Site {
    example: Hold,
    stack_read_at: Option<Instant>,
    since: Instant,
    lost: Duration,
    losses: VecDeque<(Instant, Duration)>,
    longest: Duration,
    long_hold_at: Option<Instant>,
    most_threads: usize,
    stopped_io: bool,
    reported_at: Option<Instant>,
}

impl Place {
    fn of(hold: &Hold) -> Self {
        // A computation moves from line to line, and is still one fault.
        let stack = hold
            .stack
            .as_ref()
            .filter(|_| hold.kind == Kind::WorkerBlocked);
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
        let now = sample.at;
        let mut by_place: HashMap<Place, Vec<&Hold>> = HashMap::new();
        for hold in &sample.holds {
            by_place.entry(Place::of(hold)).or_default().push(hold);
        }
        for (place, holds) in by_place {
            self.sites
                .entry(place)
                .or_insert_with(|| Site::new(holds[0], now))
                .record(&holds, sample);
        }
        if !sample.holds.is_empty() {
            self.losses
                .push_back((now, sample.weight * sample.holds.len() as u32));
        }
        forget_old(&mut self.losses, now);
        self.sites.retain(|_, site| site.age(now));
    }

    /// `block_in_place` on a full pool leaves a worker without a thread. Without stacks that
    /// looks like a blocked one, so `pool_is_full` sets aside the holds that have none.
    pub fn judge(&mut self, sample: &Sample, routes: &Routes, pool_is_full: bool) -> Vec<Report> {
        let now = sample.at;
        let workers = sample.workers.len() as f64;
        let adds_up = WINDOWS.iter().any(|&(window, least, share)| {
            let (samples, lost) = within(&self.losses, window, now);
            samples >= MIN_SAMPLES && lost.div_duration_f64(window) >= least.max(share * workers)
        });
        let (_, all_lost) = within(&self.losses, MEMORY, now);

        let mut reports = Vec::new();
        for (place, site) in &mut self.sites {
            let (samples, lost) = within(&site.losses, MEMORY, now);
            let contributes = samples >= 3
                && lost.div_duration_f64(all_lost) >= MIN_SHARE
                && within(&site.losses, RECENT, now).0 > 0;
            let held_long = site.long_hold_at.is_some_and(|at| now - at < RECENT);
            let doubtful =
                pool_is_full && place.kind == Kind::WorkerBlocked && site.example.stack.is_none();
            if (held_long || (adds_up && contributes)) && !doubtful {
                site.reported_at = Some(now);
                reports.push(site.report(place, sample, routes));
            }
        }
        reports
    }

    pub fn busy_stack_read_at(&self, route: Option<Route>) -> Option<Instant> {
        let place = Place {
            kind: Kind::WorkerBusy,
            route,
            line: None,
            wait: None,
        };
        self.sites.get(&place)?.stack_read_at
    }
}

impl Site {
    fn new(hold: &Hold, now: Instant) -> Self {
        Self {
            example: hold.clone(),
            stack_read_at: None,
            since: now.checked_sub(hold.lasted).unwrap_or(now),
            lost: hold.lasted,
            losses: VecDeque::new(),
            longest: Duration::ZERO,
            long_hold_at: None,
            most_threads: 0,
            stopped_io: false,
            reported_at: None,
        }
    }

    fn record(&mut self, holds: &[&Hold], sample: &Sample) {
        let lost = sample.weight * holds.len() as u32;
        self.lost += lost;
        self.losses.push_back((sample.at, lost));
        self.most_threads = self.most_threads.max(holds.len());
        for hold in holds {
            self.longest = self.longest.max(hold.lasted);
            if hold.lasted >= LONG_HOLD {
                self.long_hold_at = Some(sample.at);
                self.stopped_io = sample.io_undriven;
            }
        }
        if let Some(hold) = holds.iter().find(|hold| hold.stack.is_some()) {
            (self.example, self.stack_read_at) = (Hold::clone(hold), Some(sample.at));
        }
    }

    /// Returns whether the site is still worth keeping. Only a finding keeps its whole past.
    fn age(&mut self, now: Instant) -> bool {
        let is_finding = self.reported_at.is_some_and(|at| now - at < MEMORY);
        if forget_old(&mut self.losses, now) && !is_finding {
            self.lost = within(&self.losses, MEMORY, now).1;
            self.since = self.losses.front().map_or(now, |(at, _)| *at);
        }
        !self.losses.is_empty()
    }

    fn report(&self, place: &Place, sample: &Sample, routes: &Routes) -> Report {
        let route = place.route.and_then(|route| routes.template(route));
        let workers = sample.workers.len().max(self.most_threads);
        let in_state = |state| {
            sample
                .workers
                .iter()
                .filter(|worker| worker.state == state)
                .count()
        };
        let mut evidence = vec![
            match (place.kind, self.longest >= LONG_HOLD) {
                (Kind::WorkerBusy, _) => format!(
                    "A worker used {} of CPU without yielding.",
                    time(self.longest)
                ),
                (_, true) => format!(
                    "A worker was asleep inside a task for {} on end.",
                    time(self.longest)
                ),
                (_, false) => format!(
                    "Each block is shorter than {}, but they add up.",
                    time(LONG_HOLD)
                ),
            },
            format!(
                "Workers have lost {} here in {}.",
                time(self.lost),
                time(sample.at - self.since + sample.weight)
            ),
            format!(
                "Now {} blocked, {} running and {} parked; the process uses {:.0}% of one core.",
                in_state(WorkerState::Blocked),
                in_state(WorkerState::Running),
                in_state(WorkerState::Parked),
                sample.cores_used * 100.0,
            ),
        ];
        evidence.extend(
            self.example
                .wait
                .as_ref()
                .map(|(_, call)| format!("The kernel shows the thread in {call}.")),
        );
        if self.stopped_io {
            evidence.push("Nobody drives I/O: the other workers are parked and none polls sockets or timers, so the whole runtime waits.".into());
        }
        let doing = doing(place.kind, place.wait);
        let headline = if self
            .example
            .stack
            .as_ref()
            .is_some_and(|stack| stack.role == Role::MainTask)
        {
            evidence = vec![format!(
                "Workers are free, yet connections have waited {} to be accepted.",
                time(self.longest)
            )];
            format!("connections are not accepted, as the main task is {doing}")
        } else {
            let verb = if self.most_threads == 1 { "is" } else { "are" };
            format!(
                "{} of {} {verb} {doing} {}",
                self.most_threads,
                count(workers, "worker"),
                serving(route, routes)
            )
        };
        Report {
            key: format!("{place:?}"),
            since: self.since,
            stack: self.example.stack.clone(),
            finding: Finding {
                kind: place.kind,
                route: route.map(str::to_owned),
                waits_on: place.wait,
                headline,
                evidence,
                advice: advice(place.kind, place.wait).into(),
                threads: self.most_threads,
                time_lost_ms: self.lost.as_millis() as u64,
                ..Finding::default()
            },
        }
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
    recent.fold((0, Duration::ZERO), |(count, sum), (_, lost)| {
        (count + 1, sum + *lost)
    })
}
