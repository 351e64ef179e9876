use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{LONG_HOLD, MEMORY, Place, forget_old, within};
use crate::requests::Routes;
use crate::rules::Report;
use crate::rules::wording::{advice, count, doing, serving, time};
use crate::stacks::Role;
use crate::watch::{Hold, Sample};
use crate::{Finding, Kind, WorkerState};

/// One place's recent past.
pub(super) struct Site {
    pub example: Hold,
    pub stack_read_at: Option<Instant>,
    pub since: Instant,
    lost: Duration,
    pub losses: VecDeque<(Instant, Duration)>,
    longest: Duration,
    pub long_hold_at: Option<Instant>,
    most_threads: usize,
    stopped_io: bool,
    pub reported_at: Option<Instant>,
}

impl Site {
    pub fn new(hold: &Hold, now: Instant) -> Self {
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

    pub fn record(&mut self, holds: &[&Hold], sample: &Sample) {
        let lost = sample.weight * holds.len() as u32;
        self.lost += lost;
        self.losses.push_back((sample.at, lost));
        self.most_threads = self.most_threads.max(holds.len());
        for hold in holds {
            self.longest = self.longest.max(hold.lasted);
            if hold.lasted >= LONG_HOLD {
                self.long_hold_at = Some(sample.at);
                self.stopped_io = hold.stops_io;
            }
        }
        if let Some(hold) = holds.iter().find(|hold| hold.stack.is_some()) {
            (self.example, self.stack_read_at) = (Hold::clone(hold), Some(sample.at));
        }
    }

    /// Returns whether the site is still worth keeping. Only a finding keeps its whole past.
    pub fn age(&mut self, now: Instant) -> bool {
        let is_finding = self.reported_at.is_some_and(|at| now - at < MEMORY);
        if forget_old(&mut self.losses, now) && !is_finding {
            self.lost = within(&self.losses, MEMORY, now).1;
            self.since = self.losses.front().map_or(now, |(at, _)| *at);
        }
        !self.losses.is_empty()
    }

    pub fn report(&self, place: &Place, sample: &Sample, routes: &Routes) -> Report {
        let route = place.route.and_then(|route| routes.template(route));
        let pool = || sample.workers.iter().filter(|worker| worker.pool == self.example.pool);
        let workers = pool().count().max(self.most_threads);
        let in_state = |state| pool().filter(|worker| worker.state == state).count();
        let mut evidence = vec![
            match (place.kind, self.longest >= LONG_HOLD) {
                (Kind::WorkerBusy, _) => {
                    format!("A worker used {} of CPU without yielding.", time(self.longest))
                }
                (_, true) => {
                    format!("A worker was asleep inside a task for {} on end.", time(self.longest))
                }
                (_, false) => {
                    format!("Each block is shorter than {}, but they add up.", time(LONG_HOLD))
                }
            },
            format!(
                "Workers have lost {} here in {}.",
                time(self.lost),
                time(sample.at - self.since)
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
        let headline =
            if self.example.stack.as_ref().is_some_and(|stack| stack.role == Role::MainTask) {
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
