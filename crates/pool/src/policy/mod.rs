//! How many threads the pool may run: .NET's rules, with no threads, locks or clock.
//!
//! Workers start on demand up to the *goal*, .NET's name for the number that may run.
//! Four rules move the goal:
//!
//! | Rule | When | By |
//! |---|---|---|
//! | cooperative blocking | a worker waits on a future | one for each processor at once, then one each 25 to 250 ms |
//! | starvation | no item has started or ended for 500 ms | one |
//! | hill climbing | items complete | what raises throughput |
//! | retirement | a thread has been idle for 20 s | down to the threads that are left |

mod climber;
mod journal;
#[cfg(test)]
mod tests;
mod time;

use self::climber::Climber;
pub use self::journal::{GoalChange, Journal, Reason};
pub use self::time::Millis;
use crate::settings::Limits;

pub const IDLE_TIMEOUT: Millis = 20_000;
/// How often .NET's gate thread checks for starvation.
const GATE_PERIOD: Millis = 500;
/// The gate reads the kernel's coarse clock, and so does not notice being a little late itself.
const COARSE_TICK: Millis = 4;
const BLOCKING_DELAY_STEP: Millis = 25;
const MAX_BLOCKING_DELAY: Millis = 250;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Threads that exist, idle ones included.
    pub threads: usize,
    /// Threads that are taking or running work, blocked ones included.
    pub active: usize,
    /// Threads that told the pool that they wait on a future.
    pub blocked: usize,
    /// The most threads that may be active.
    pub goal: usize,
}

#[derive(Debug)]
pub struct Policy {
    limits: Limits,
    counts: Counts,
    /// The part of the goal that unblocking may take back.
    added_for_blocking: usize,
    /// When blocking adds its next thread. The starvation check and hill climbing pause until then.
    next_injection: Option<Millis>,
    next_gate: Millis,
    last_progress: Millis,
    climber: Climber,
    journal: Journal,
}

impl Policy {
    pub fn new(limits: Limits, seed: u64) -> Self {
        let goal = limits.processors.clamp(limits.min_threads, limits.max_threads);
        Self {
            limits,
            counts: Counts { goal, ..Counts::default() },
            added_for_blocking: 0,
            next_injection: None,
            next_gate: GATE_PERIOD,
            last_progress: 0,
            climber: Climber::new(goal, seed),
            journal: Journal::default(),
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Work is waiting: may one more worker become active? An idle thread comes before a new one.
    pub fn activate(&mut self) -> bool {
        let allowed = self.counts.active < self.counts.goal;
        if allowed {
            self.counts.active += 1;
            self.counts.threads = self.counts.threads.max(self.counts.active);
        }
        allowed
    }

    pub fn deactivate(&mut self) {
        self.counts.active -= 1;
    }

    /// An idle thread has left.
    pub fn retire(&mut self, now: Millis) {
        self.counts.threads -= 1;
        let goal = self.counts.goal.min(self.counts.threads).max(self.limits.min_threads);
        self.set_goal(now, goal, Reason::Retirement);
    }

    /// A worker has come to look for work.
    pub fn dispatched(&mut self, now: Millis) {
        self.last_progress = now;
    }

    /// A worker has finished an item: may it take another?
    pub fn completed(&mut self, now: Millis) -> bool {
        self.last_progress = now;
        self.climber.count_completion();
        let Counts { active, goal, .. } = self.counts;
        if self.next_injection.is_none() && active <= goal {
            let allowed = goal.min(self.blocking_target())..=self.limits.max_threads;
            if let Some(goal) = self.climber.next_goal(now, goal, allowed) {
                self.set_goal(now, goal, Reason::HillClimbing);
            }
        }
        active <= self.counts.goal
    }

    /// A worker has begun to wait on a future. One that sleeps or does blocking I/O never says so.
    pub fn blocked(&mut self, now: Millis) {
        self.counts.blocked += 1;
        if self.next_injection.is_none() && self.counts.goal < self.blocking_target() {
            self.compensate(now, false);
        }
    }

    pub fn unblocked(&mut self, now: Millis) {
        self.counts.blocked -= 1;
        if self.added_for_blocking > 0 && self.counts.goal > self.blocking_target() {
            self.compensate(now, false);
        }
    }

    /// When [`Self::tick`] next has something to decide.
    pub fn next_tick(&self) -> Millis {
        self.next_injection.map_or(self.next_gate, |due| due.min(self.next_gate))
    }

    pub fn tick(&mut self, now: Millis, work_waiting: bool) {
        if self.next_injection.is_some_and(|due| due <= now) {
            self.compensate(now, true);
        }
        if self.next_gate <= now {
            self.next_gate = now + GATE_PERIOD;
            if work_waiting && self.is_starved(now) {
                self.set_goal(now, self.counts.active + 1, Reason::Starvation);
            }
        }
    }

    fn is_starved(&self, now: Millis) -> bool {
        self.next_injection.is_none()
            && (now / COARSE_TICK - self.last_progress / COARSE_TICK) * COARSE_TICK > GATE_PERIOD
            && (self.counts.goal..self.limits.max_threads).contains(&self.counts.active)
    }

    /// The goal that would leave the minimum of threads free to run.
    fn blocking_target(&self) -> usize {
        let blocked = if self.limits.cooperative { self.counts.blocked } else { 0 };
        (self.limits.min_threads + blocked).min(self.limits.max_threads)
    }

    /// Moves the goal toward the blocking target: down at once, and up ever more slowly.
    fn compensate(&mut self, now: Millis, delay_served: bool) {
        let Limits { processors, min_threads, .. } = self.limits;
        let (goal, target) = (self.counts.goal, self.blocking_target());
        let undelayed = min_threads + processors;

        let new_goal = if goal >= target {
            target.max(goal.saturating_sub(self.added_for_blocking))
        } else {
            // Only a thread that must be created is delayed.
            let at_once = undelayed.max(self.counts.threads).min(target);
            at_once.max(goal + usize::from(delay_served))
        };
        self.added_for_blocking = self.added_for_blocking + new_goal - goal;
        self.set_goal(now, new_goal, Reason::CooperativeBlocking);

        self.next_injection = (new_goal < target).then(|| {
            let steps = 1 + (new_goal - undelayed) / processors;
            now + MAX_BLOCKING_DELAY.min(steps as Millis * BLOCKING_DELAY_STEP)
        });
    }

    fn set_goal(&mut self, at_ms: Millis, to: usize, reason: Reason) {
        let from = std::mem::replace(&mut self.counts.goal, to);
        if from == to {
            return;
        }
        if reason != Reason::HillClimbing {
            self.climber.follow(from, to);
        }
        self.journal.record(GoalChange { at_ms, from, to, reason });
    }
}
