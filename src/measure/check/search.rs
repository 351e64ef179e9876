//! Which load to try next, and when enough is known. It sends nothing and reads no clock.

use serde::Serialize;

use super::reading::{Reading, Rest};
use super::verdict::Stop;

/// Steep, to cover pools of 1 to 500 threads in five steps. The pool's size comes from what the
/// route served while it was overloaded, and not from the spacing of the steps.
const GROWTH: f64 = 4.0;
const MAX_FIRST_RATE: f64 = 50.0;
/// A route that leaves this many requests waiting and hurts nobody shares no pool of usual size.
const ENOUGH_BACKLOG: usize = 300;
/// From this rate on, the number of requests may be the trouble, whichever route they go to.
const CONTROL_FROM_RATE: f64 = 100.0;
/// The top rate is tried again for longer, for a slight overload to grow into a queue that shows.
const LAST_STEP_SECONDS: f64 = 4.0;
/// Below a gate's rate, a step must serve less than this share to fail it: in a short step, a mere
/// delay also looks like a small shortfall.
const CLEAR_SHORTFALL: f64 = 0.7;

pub const DEFAULT_MAX_RATE: f64 = 2000.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Climb,
    /// The bystander was hurt and has recovered: does load hurt it again?
    Confirm,
    /// The load goes to the bystander's own URL: does any route hurt at this rate?
    Control,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plan {
    pub purpose: Purpose,
    pub rate: f64,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub plan: Plan,
    /// False if the driver fell behind, which says nothing about the server.
    pub valid: bool,
    #[serde(flatten)]
    pub reading: Reading,
    /// False if the bystander was still hurt long after the load had ended.
    pub recovered: bool,
    pub cpu_percent: Option<f64>,
}

impl Step {
    /// Harm that was no pause of the process: replies kept coming, only too few.
    pub fn was_outrun(&self) -> bool {
        let Reading { bystander_hurt, capacity, fell_silent, .. } = self.reading;
        self.valid && bystander_hurt && capacity.is_some() && !fell_silent
    }
}

pub enum Next {
    Run(Plan),
    Stop(Stop),
}

pub struct Search {
    pub rest: Rest,
    pub top_rate: f64,
    /// The top rate is one that the service must hold.
    pub is_gate: bool,
    pub steps: Vec<Step>,
}

impl Search {
    pub fn new(rest: Rest, top_rate: Option<f64>) -> Self {
        // Up to 500 requests in progress. Many servers run out of CPU above 1000 a second, so only
        // a route too fast to fill a pool otherwise gets more.
        let enough = f64::max((500.0 / rest.route).min(1000.0), 50.0 / rest.route);
        let top_rate = top_rate.unwrap_or(round(enough.min(DEFAULT_MAX_RATE)));
        Self { rest, top_rate, is_gate: false, steps: Vec::new() }
    }

    pub fn next(&self) -> Next {
        use Purpose::{Climb, Confirm, Control};

        let Some((last, earlier)) = self.steps.split_last() else {
            return Next::Run(
                self.plan(Climb, (2.0 / self.rest.route).round().clamp(1.0, MAX_FIRST_RATE)),
            );
        };
        let Plan { purpose, rate, seconds } = last.plan;
        if !last.valid {
            return match (purpose, earlier.last()) {
                (Control, _) => Next::Stop(Stop::Confirmed),
                (_, Some(before)) if !before.valid => Next::Stop(Stop::Driver),
                (Confirm, Some(hurt)) => Next::Run(Plan { purpose, ..hurt.plan }),
                _ => Next::Run(last.plan),
            };
        }
        match (purpose, last.reading.bystander_hurt) {
            (Control, true) => Next::Stop(Stop::Server),
            (Control, false) => Next::Stop(Stop::Confirmed),
            (_, true) if !last.recovered => Next::Stop(Stop::Confirmed),
            // Higher, since a pool may have grown meanwhile, but not so high as to bury the server.
            (Climb, true) => {
                let burying = last.reading.capacity.map_or(f64::MAX, |served| 6.0 * served);
                Next::Run(Plan {
                    seconds,
                    ..self.plan(Confirm, (2.0 * rate).min(burying.max(rate)))
                })
            }
            (Confirm, true) => match self.starves_from() {
                from if from >= CONTROL_FROM_RATE => Next::Run(self.plan(Control, 2.0 * from)),
                _ => Next::Stop(Stop::Confirmed),
            },
            (_, false) => self.after_calm(last),
        }
    }

    fn after_calm(&self, last: &Step) -> Next {
        let Step { plan, reading, .. } = last;
        let slow_twice = self.slow_of_late().count() >= 2;
        let at_top = plan.rate >= self.top_rate;
        // A pool that grows passes the second try because of the first.
        let outgrew = |step: &Step| {
            let clearly = |served| served < CLEAR_SHORTFALL * step.plan.rate;
            let counts =
                step.plan.rate >= self.top_rate || step.reading.capacity.is_some_and(clearly);
            counts && step.was_outrun()
        };
        if self.is_gate && self.steps.iter().any(outgrew) {
            Next::Stop(Stop::PoolGrew)
        } else if slow_twice && reading.unanswered >= ENOUGH_BACKLOG {
            Next::Stop(Stop::Backlog)
        } else if !at_top {
            // After a scare, the limit may be close.
            let growth = if plan.purpose == Purpose::Confirm { 2.0 } else { GROWTH };
            Next::Run(self.plan(Purpose::Climb, growth * plan.rate))
        } else if plan.seconds >= LAST_STEP_SECONDS && (slow_twice || !reading.route_slow) {
            Next::Stop(Stop::TopRate)
        } else {
            Next::Run(Plan {
                seconds: plan.seconds.max(LAST_STEP_SECONDS),
                ..self.plan(Purpose::Climb, plan.rate)
            })
        }
    }

    fn plan(&self, purpose: Purpose, rate: f64) -> Plan {
        let rate =
            if rate >= self.top_rate { self.top_rate } else { round(rate).min(self.top_rate) };
        // A pool fills within one latency, and the harm must then last for a second.
        Plan { purpose, rate, seconds: f64::max(1.5, round(self.rest.route + 1.0)) }
    }
}

/// To two significant digits, which is all that these measurements have.
pub fn round(rate: f64) -> f64 {
    format!("{rate:.1e}").parse().unwrap_or(rate)
}
