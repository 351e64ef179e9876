//! `requests-stuck`: a route's requests do not finish, and no other finding explains that.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Detection, RateLimit, ThreadSample};
use starvelab_inspect::wording::{count, time};
use starvelab_inspect::{Kind, ThreadState};

use super::inputs::Inputs;
use crate::requests::{BOUNDS, COHORTS, Outcome, RouteStats, Routes, Totals};
use crate::samples::RouteId;

/// A request is overdue after the greater of this, and this many times its route's usual p99.
const MIN_OVERDUE_AGE: Duration = Duration::from_secs(2);
const P99_FACTOR: u32 = 10;
/// Clients may give up before that. Then this many must have done so, with no answer in between.
const MIN_ABANDONED: u64 = 3;
/// A route that has never answered has no usual time. It gets this long, as long as the runtime
/// has a working thread for each of its requests.
const FIRST_OFFLOAD: Duration = Duration::from_secs(10);
/// A route's past answers count for half after this long, so that one outage does not hide
/// the next. One with few answers keeps them all, since it has nothing else to go by.
const HALF_LIFE: Duration = Duration::from_secs(60);
const FEW_ANSWERS: u64 = 1000;

pub(super) struct Stuck {
    long_lived: Vec<String>,
    routes: HashMap<RouteId, RouteHistory>,
    /// Waits that began during another fault count from its end.
    other_fault_ended: Instant,
    offloads: usize,
    scan_limit: RateLimit,
}

#[derive(Default)]
struct RouteHistory {
    last: Totals,
    /// When each cohort stopped taking requests; `None` for the open one and the empty ones.
    closed: [Option<Instant>; COHORTS],
    open: usize,
    /// The durations of good answers given while there was no other fault, by bucket.
    usual: [u64; BOUNDS.len() + 1],
    halved: Option<Instant>,
    /// Since when requests have come and none was answered, and how many were abandoned before.
    unanswered: Option<(Instant, u64)>,
    active: Option<Instant>,
}

impl Stuck {
    pub fn new(long_lived: Vec<String>) -> Self {
        Self {
            long_lived,
            routes: HashMap::new(),
            other_fault_ended: Instant::now(),
            offloads: 0,
            scan_limit: RateLimit::default(),
        }
    }

    pub fn judge(
        &mut self,
        inputs: &mut Inputs,
        routes: &Routes,
        no_other_fault: bool,
    ) -> Vec<Detection> {
        let now = inputs.sample.at;
        if !no_other_fault {
            self.other_fault_ended = now;
        }
        let mut detections = Vec::new();
        for stats in routes.iter().filter(|stats| !self.long_lived.contains(&stats.template)) {
            let history = self.routes.entry(stats.route).or_default();
            history.update(stats, no_other_fault, now);
            let Some(overdue) = history.overdue(self.other_fault_ended, now) else {
                continue;
            };
            // A request that is on a thread, as in `block_in_place`, is being worked on.
            let mut at_work =
                inputs.current_work.iter().filter(|work| work.route == Some(stats.route)).count();
            if !overdue.has_answered && now - overdue.since < FIRST_OFFLOAD {
                self.scan_limit.run(Duration::from_millis(500), 100, || {
                    let at_work = |thread: &ThreadSample| {
                        thread.state == ThreadState::Running || thread.offloaded().is_some()
                    };
                    self.offloads = (inputs.scan)().into_iter().filter(at_work).count();
                });
                at_work = at_work.max(self.offloads);
            }
            if overdue.requests.max(1) > at_work {
                detections.push(overdue.detection(&stats.template, now));
            }
        }
        detections
    }
}

impl RouteHistory {
    fn update(&mut self, stats: &RouteStats, no_other_fault: bool, now: Instant) {
        let totals = stats.totals();
        let last = std::mem::replace(&mut self.last, totals.clone());
        if self.usual.iter().sum::<u64>() > FEW_ANSWERS
            && self.halved.is_none_or(|at| now - at >= HALF_LIFE)
        {
            (self.usual, self.halved) = (self.usual.map(|count| count / 2), Some(now));
        }
        if no_other_fault {
            let ok = Outcome::Ok as usize;
            for (bucket, usual) in self.usual.iter_mut().enumerate() {
                *usual += totals.finished[ok][bucket] - last.finished[ok][bucket];
            }
        }

        let ended = |outcome| totals.count(outcome) > last.count(outcome);
        if totals.in_flight.iter().any(|&count| count > 0) || ended(Outcome::Cancelled) {
            self.active = Some(now);
            self.unanswered.get_or_insert((now, last.count(Outcome::Cancelled)));
        }
        let quiet = self.active.is_none_or(|at| now - at > MIN_OVERDUE_AGE / 4);
        if quiet || [Outcome::Ok, Outcome::ClientError, Outcome::ServerError].into_iter().any(ended)
        {
            self.unanswered = None;
        }

        if totals.in_flight[self.open] > 0
            && let Some(empty) = totals.in_flight.iter().position(|&count| count == 0)
        {
            stats.open_cohort(empty);
            self.closed[self.open] = Some(now);
            (self.open, self.closed[empty]) = (empty, None);
        } else {
            // A request that read the cohort just before it closed may join it late.
            let empty =
                self.closed.iter_mut().zip(totals.in_flight).filter(|(_, count)| *count == 0);
            empty.for_each(|(closed, _)| *closed = closed.map(|_| now));
        }
    }

    /// The lower edge of the bucket that contains it.
    fn p99(&self) -> Option<Duration> {
        let total: u64 = self.usual.iter().sum();
        let mut slower = 0;
        let bucket = self.usual.iter().rposition(|count| {
            slower += count;
            slower * 100 > total
        })?;
        Some(bucket.checked_sub(1).map_or(Duration::ZERO, |below| BOUNDS[below]))
    }

    fn overdue(&self, other_fault_ended: Instant, now: Instant) -> Option<Overdue> {
        let age_limit = MIN_OVERDUE_AGE.max(self.p99().unwrap_or_default() * P99_FACTOR);
        let too_old = |since: Instant| now - since.max(other_fault_ended) >= age_limit;
        let cohorts = self
            .closed
            .iter()
            .zip(self.last.in_flight)
            .filter_map(|(closed, count)| Some(((*closed)?, count)));
        let old: Vec<_> = cohorts.filter(|&(closed, count)| count > 0 && too_old(closed)).collect();
        let abandoned = self
            .unanswered
            .map(|(since, before)| (since, self.last.count(Outcome::Cancelled) - before));
        let abandoned =
            abandoned.filter(|&(since, count)| too_old(since) && count >= MIN_ABANDONED);
        Some(Overdue {
            since: old
                .iter()
                .map(|(closed, _)| *closed)
                .chain(abandoned.map(|(since, _)| since))
                .min()?,
            requests: old.iter().map(|(_, count)| *count as usize).sum(),
            waited: old.iter().map(|(closed, count)| (now - *closed) * *count).sum(),
            abandoned: abandoned.map(|(_, count)| count),
            in_flight: self.last.in_flight.iter().sum(),
            age_limit,
            has_answered: self.p99().is_some(),
        })
    }
}

struct Overdue {
    since: Instant,
    requests: usize,
    waited: Duration,
    abandoned: Option<u64>,
    in_flight: u32,
    age_limit: Duration,
    has_answered: bool,
}

impl Overdue {
    fn detection(&self, route: &str, now: Instant) -> Detection {
        let mut evidence = Vec::new();
        if self.requests > 0 {
            evidence.push(format!(
                "Of {} in flight, at least {} began over {} ago.",
                count(self.in_flight as usize, "request"),
                self.requests,
                time(self.age_limit),
            ));
        }
        evidence.extend(self.abandoned.map(|clients| {
            format!("{clients} clients have given up since the route last answered.")
        }));
        evidence.push(match self.has_answered {
            true => "That wait is several times the route's usual p99 latency.".to_owned(),
            false => "The route has no successful response to compare with. If it is meant to wait, pass it to the probe's long_lived_route option.".into(),
        });
        evidence.push(
            "The probe found no blocked or busy worker, and the blocking pool has room.".into(),
        );
        let headline = format!("requests to {route} do not finish, although no worker is blocked");
        let mut detection = Detection::new(Kind::RequestsStuck, self.since, headline, evidence);
        detection.key = route.to_owned();
        detection.finding.route = Some(route.to_owned());
        detection.finding.time_lost_ms = self.waited.max(now - self.since).as_millis() as u64;
        detection
    }
}
