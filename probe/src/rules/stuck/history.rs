//! What a route's counters say: how long its answers usually take, and whether it still gives any.

use std::time::{Duration, Instant};

use super::patience::{Moment, Patience};
use crate::requests::{BOUNDS, Outcome, Totals};

/// A request is overdue after the greater of this, and this many times its route's usual p99.
pub(super) const MIN_OVERDUE_AGE: Duration = Duration::from_secs(2);
const P99_FACTOR: u32 = 10;
/// Clients may give up before that. Then this many must have done so, with no answer in between.
const MIN_ABANDONED: u64 = 3;
/// A route's past answers count for half after this long, so that one outage does not hide
/// the next. One with few answers keeps them all, since it has nothing else to go by.
pub(super) const HALF_LIFE: Duration = Duration::from_secs(60);
const FEW_ANSWERS: u64 = 1000;

#[derive(Default)]
pub(super) struct RouteHistory {
    last: Totals,
    /// The durations of good answers given while there was no other fault, by bucket.
    usual: [u64; BOUNDS.len() + 1],
    halved: Option<Instant>,
    patience: Patience,
    /// Since when requests have come and none was answered, and how many were abandoned before.
    unanswered: Option<(Instant, u64)>,
    active: Option<Instant>,
    failing: Option<Failing>,
}

/// Requests have ended lately, and none of them well.
#[derive(Clone, Copy)]
pub(super) struct Failing {
    pub requests: u64,
    pub server_errors: u64,
    latest: Instant,
}

impl RouteHistory {
    pub fn update(&mut self, totals: Totals, moment: Moment) {
        let (now, last) = (moment.now, std::mem::replace(&mut self.last, totals));
        if !moment.has_other_fault() {
            self.learn_durations(&last, now);
        }

        let [ok, client_errors, server_errors, cancelled] =
            Outcome::ALL.map(|outcome| self.last.count(outcome) - last.count(outcome));
        if self.last.in_flight > 0 || cancelled > 0 {
            self.active = Some(now);
            self.unanswered.get_or_insert((now, last.count(Outcome::Cancelled)));
        }
        let quiet = self.active.is_none_or(|at| now - at > MIN_OVERDUE_AGE / 4);
        if quiet || ok + client_errors + server_errors > 0 {
            self.unanswered = None;
        }

        let failed = client_errors + server_errors + cancelled;
        if failed > 0 {
            let before = self.failing.map_or((0, 0), |it| (it.requests, it.server_errors));
            let (requests, server_errors) = (before.0 + failed, before.1 + server_errors);
            self.failing = Some(Failing { requests, server_errors, latest: now });
        }
        self.failing.take_if(|failing| ok > 0 || now - failing.latest > HALF_LIFE);
    }

    fn learn_durations(&mut self, last: &Totals, now: Instant) {
        if self.usual.iter().sum::<u64>() > FEW_ANSWERS
            && self.halved.is_none_or(|at| now - at >= HALF_LIFE)
        {
            (self.usual, self.halved) = (self.usual.map(|count| count / 2), Some(now));
        }
        let ok = Outcome::Ok as usize;
        for (bucket, usual) in self.usual.iter_mut().enumerate() {
            let answers = self.last.finished[ok][bucket] - last.finished[ok][bucket];
            *usual += answers;
            if answers > 0 {
                self.patience.wait_ended(BOUNDS[bucket.min(BOUNDS.len() - 1)], now);
            }
        }
    }

    /// The lower edge of the bucket that contains it.
    pub fn p99(&self) -> Option<Duration> {
        let total: u64 = self.usual.iter().sum();
        let mut slower = 0;
        let bucket = self.usual.iter().rposition(|count| {
            slower += count;
            slower * 100 > total
        })?;
        Some(bucket.checked_sub(1).map_or(Duration::ZERO, |below| BOUNDS[below]))
    }

    pub fn overdue_age(&self, now: Instant) -> Duration {
        let usual = self.p99().unwrap_or_default() * P99_FACTOR;
        MIN_OVERDUE_AGE.max(usual).max(self.patience.limit(now))
    }

    pub fn in_flight(&self) -> usize {
        self.last.in_flight as usize
    }

    pub fn failing(&self) -> Option<Failing> {
        self.failing
    }

    /// Since when clients have been giving up, if that is too long, and how many have.
    pub fn abandoned(&self, moment: Moment) -> Option<(Instant, u64)> {
        let (since, before) = self.unanswered?;
        let clients = self.last.count(Outcome::Cancelled) - before;
        (clients >= MIN_ABANDONED && moment.waited(since) >= self.overdue_age(moment.now))
            .then_some((since, clients))
    }
}
