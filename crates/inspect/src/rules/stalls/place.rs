//! The stalls on one route and line, and the finding that describes them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::losses::{forget_old, lost_to, within};
use crate::diagnosis::{Finding, Kind, Wait, WorkerState};
use crate::rules::classified::{ClassifiedSample, Stall};
use crate::rules::detection::Detection;
use crate::stack::Role;
use crate::thresholds::{HISTORY, LONG_POLL, LONG_STALL};
use crate::wording::{advice, count, doing, serving, time};

/// Stalls with the same place are one fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub kind: Kind,
    pub route: Option<&'static str>,
    pub line: Option<(String, Option<u32>)>,
    pub wait: Option<Wait>,
}

impl Place {
    pub fn of(stall: &Stall) -> Self {
        // A computation moves from line to line, and is still one fault.
        let stack = stall.stack.as_ref().filter(|_| stall.kind == Kind::WorkerBlocked);
        Self {
            kind: stall.kind,
            route: stall.route,
            line: stack.and_then(|stack| stack.line()).map(|(file, line)| (file.to_owned(), line)),
            wait: stall.wait.as_ref().map(|(wait, _)| *wait),
        }
    }
}

/// The recent stalls at one place.
pub(super) struct PlaceHistory {
    pub example: Stall,
    pub stack_read_at: Option<Instant>,
    pub since: Instant,
    lost: Duration,
    pub losses: VecDeque<(Instant, Duration)>,
    longest: Duration,
    pub long_stall_at: Option<Instant>,
    most_threads: usize,
    stopped_io: bool,
    pub reported_at: Option<Instant>,
}

impl PlaceHistory {
    pub fn new(stall: &Stall, now: Instant) -> Self {
        Self {
            example: stall.clone(),
            stack_read_at: None,
            since: now.checked_sub(stall.lasted).unwrap_or(now),
            // The first sample is counted by `record`.
            lost: stall.lasted.saturating_sub(stall.lost_earlier + LONG_POLL),
            losses: VecDeque::new(),
            longest: Duration::ZERO,
            long_stall_at: None,
            most_threads: 0,
            stopped_io: false,
            reported_at: None,
        }
    }

    pub fn record(&mut self, stalls: &[&Stall], sample: &ClassifiedSample) {
        let lost = lost_to(stalls, sample);
        self.lost += lost;
        self.losses.push_back((sample.at, lost));
        self.most_threads = self.most_threads.max(stalls.len());
        for stall in stalls {
            self.longest = self.longest.max(stall.lasted);
            if stall.lasted >= LONG_STALL {
                self.long_stall_at = Some(sample.at);
                self.stopped_io = stall.stops_io;
            }
        }
        let has_frames = |stall: &Stall| stall.stack.iter().any(|stack| !stack.frames.is_empty());
        if let Some(stall) = stalls.iter().find(|stall| has_frames(stall)) {
            (self.example, self.stack_read_at) = (Stall::clone(stall), Some(sample.at));
        }
    }

    /// Forgets old losses, and returns whether any are left. A place that is a finding keeps its
    /// totals.
    pub fn expire(&mut self, now: Instant) -> bool {
        let is_finding = self.reported_at.is_some_and(|at| now - at < HISTORY);
        if forget_old(&mut self.losses, now) && !is_finding {
            self.lost = within(&self.losses, HISTORY, now).1;
            self.since = self.losses.front().map_or(now, |(at, _)| *at);
        }
        !self.losses.is_empty()
    }

    pub fn detection(&self, place: &Place, sample: &ClassifiedSample) -> Detection {
        let route = place.route;
        let pool = || sample.workers.iter().filter(|worker| worker.pool == self.example.pool);
        let workers = pool().count().max(self.most_threads);
        let in_state = |state| pool().filter(|worker| worker.state == state).count();
        let mut evidence = vec![
            match (place.kind, self.longest >= LONG_STALL) {
                (Kind::WorkerBusy, _) => {
                    format!("A worker used {} of CPU without yielding.", time(self.longest))
                }
                (_, true) => {
                    format!(
                        "A worker was blocked inside a task for {} without a break.",
                        time(self.longest)
                    )
                }
                (_, false) => {
                    format!("Each block is shorter than {}, but they add up.", time(LONG_STALL))
                }
            },
            format!(
                "This has cost {} of worker time in the last {}.",
                time(self.lost),
                time(sample.at - self.since)
            ),
            format!(
                "Workers now: {} blocked, {} running, {} idle. The process uses {:.0}% of one core.",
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
            evidence.push("Nobody drives I/O: the other workers are idle, but none of them is polling sockets or timers, so the whole runtime waits.".into());
        }
        if let others @ 1.. = sample.workers.len() - pool().count() {
            evidence.push(format!(
                "The count is of the pool `{}`. Other runtimes or pools have {}.",
                self.example.pool,
                count(others, "more worker"),
            ));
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
                    "{} of {} {verb} {doing}{}",
                    self.most_threads,
                    count(workers, "worker"),
                    serving(route, sample.knows_routes)
                )
            };
        Detection {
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
