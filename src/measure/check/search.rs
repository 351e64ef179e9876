//! Which load to try next, and when enough is known. It sends nothing and reads no clock.

use serde::Serialize;

use super::evidence::{Evidence, Repeated};
use super::harm::SEVERE_SHARE;
use super::rest::Rest;
use super::step::{Plan, Purpose, Recovery, Step};

/// Steep, to cover pools of 1 to 500 threads in five steps. The rate at which harm begins comes
/// from what the route served while it was overloaded, and not from the spacing of the steps.
const GROWTH: f64 = 4.0;
const MAX_FIRST_RATE: f64 = 50.0;
/// A route that leaves this many requests waiting and hurts nobody shares no pool of usual size.
const ENOUGH_BACKLOG: usize = 300;
/// At the top rate, steps are long enough for a slight overload to grow into a queue that shows.
pub const LONG_STEP_SECONDS: f64 = 4.0;
/// The top rate is held for this share of the time limit, for rare stalls to show.
const HOLD_SHARE: f64 = 0.4;
/// A control lasts long enough for this many of the events that were seen under load, if they come
/// by themselves. With no time for the smaller number, it would prove nothing.
const CONTROL_EVENTS: [f64; 2] = [1.5, 5.0];
const SHORTEST_CONTROL_SECONDS: f64 = 2.0;
/// Below a gate's rate, a step must serve less than this share to fail it: in a short step, a mere
/// delay also looks like a small shortfall.
const CLEAR_SHORTFALL: f64 = 0.7;

pub const DEFAULT_MAX_RATE: f64 = 2000.0;

/// Why the check ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// The bystander was hurt again and again, and not by the control; or it never answered again.
    Confirmed,
    /// The bystander was hurt at or below the required rate, until the pool had grown.
    PoolGrew,
    TopRate,
    /// More load would only have lengthened the route's own queue.
    Backlog,
    /// A higher rate is too much for the server, whichever route it goes to.
    Server,
    /// The bystander stayed slow, or went on failing, with no load.
    HurtAtRest,
    Driver,
    Time,
    /// By a signal, or by an error such as a server that has died.
    Interrupted,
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
    pub max_seconds: f64,
    pub evidence: Evidence,
}

/// Up to 500 requests in progress. Many servers run out of CPU above 1000 a second, so only a
/// route too fast to fill a pool otherwise gets more.
pub fn default_top_rate(rest: Rest) -> f64 {
    round(f64::max((500.0 / rest.route).min(1000.0), 50.0 / rest.route).min(DEFAULT_MAX_RATE))
}

impl Search {
    pub fn next(&self, seconds_left: f64) -> Next {
        // The last replies of a step may take a whole timeout.
        let room = seconds_left - self.rest.timeout();
        match self.wanted(room) {
            Next::Run(plan) if plan.seconds > room => Next::Stop(Stop::Time),
            next => next,
        }
    }

    fn wanted(&self, room: f64) -> Next {
        let Some(last) = self.evidence.steps.last() else {
            let two_in_progress = (2.0 / self.rest.route).round().clamp(1.0, MAX_FIRST_RATE);
            return Next::Run(self.plan(Purpose::Climb, two_in_progress, self.top_rate));
        };
        match last.recovery {
            Recovery::NoAnswer if last.valid && !last.is_control() => {
                return Next::Stop(Stop::Confirmed);
            }
            Recovery::NoAnswer | Recovery::StillHurt => return Next::Stop(Stop::HurtAtRest),
            Recovery::Recovered => {}
        }
        let gave_up = self.evidence.driver_limit().is_some_and(|limit| limit <= last.plan.rate);
        if !last.valid && !gave_up {
            return Next::Run(last.plan);
        }
        match self.evidence.repeated_harm() {
            Some(_) if !last.valid => Next::Stop(Stop::Driver),
            Some(_) if last.is_control() => Next::Stop(Stop::Confirmed),
            Some(repeated) => control(&repeated, room),
            None => self.go_on(),
        }
    }

    /// No harm is proven so far.
    fn go_on(&self) -> Next {
        let (Some(last), Some(top)) = (self.evidence.on_route().next_back(), self.reachable_rate())
        else {
            return Next::Stop(self.what_limits());
        };
        let Step { plan, route, .. } = last;
        let is_hurt = self.evidence.is_hurt(last);
        if self.is_gate && !is_hurt && self.outrun_steps().next().is_some() {
            return Next::Stop(Stop::PoolGrew);
        }
        if plan.rate > top {
            return Next::Run(self.long_step(Purpose::Climb, top));
        }
        if last.ran_out_of_cpu() {
            return Next::Run(*plan);
        }
        if is_hurt && (plan.rate < top || route.capacity.is_some()) {
            // Higher, since a pool may have grown meanwhile, but not so high as to bury the server.
            let burying = route.capacity.map_or(f64::MAX, |served| GROWTH * served);
            return Next::Run(self.plan(
                Purpose::Confirm,
                burying.clamp(plan.rate, 2.0 * plan.rate),
                top,
            ));
        }
        if !is_hurt && self.slow_steps().len() >= 2 {
            if route.unanswered >= ENOUGH_BACKLOG {
                return Next::Stop(Stop::Backlog);
            } else if self.seconds_held() > 0.0 {
                return Next::Stop(self.what_limits());
            }
        }
        if plan.rate < top {
            // After a scare, the limit may be close.
            let growth = if plan.purpose == Purpose::Confirm { 2.0 } else { GROWTH };
            return Next::Run(self.plan(Purpose::Climb, growth * plan.rate, top));
        }
        // A stall that nothing explains is given twice the time to come again.
        let patience = if self.evidence.suspects().next().is_some() { 2.0 } else { 1.0 };
        if self.seconds_held() >= patience * HOLD_SHARE * self.max_seconds && !route.route_slow {
            return Next::Stop(self.what_limits());
        }
        Next::Run(self.long_step(if is_hurt { Purpose::Confirm } else { Purpose::Climb }, top))
    }

    /// The top rate or, below a limit of the server or the driver, the highest that went well.
    pub fn reachable_rate(&self) -> Option<f64> {
        let server = self.evidence.server_limit().map(|step| step.plan.rate);
        let Some(limit) = server.into_iter().chain(self.evidence.driver_limit()).reduce(f64::min)
        else {
            return Some(self.top_rate);
        };
        let went_well = |step: &&Step| step.plan.rate < limit && step.harm.share() < SEVERE_SHARE;
        self.evidence.on_route().filter(went_well).map(|step| step.plan.rate).reduce(f64::max)
    }

    pub fn what_limits(&self) -> Stop {
        match (self.evidence.server_limit(), self.evidence.driver_limit()) {
            (Some(_), _) => Stop::Server,
            (None, Some(_)) => Stop::Driver,
            (None, None) => Stop::TopRate,
        }
    }

    pub fn steps_at(&self, rate: f64) -> impl Iterator<Item = &Step> {
        self.evidence.on_route().filter(move |step| step.plan.rate == rate)
    }

    /// In long steps, at the highest rate that can be reached.
    pub fn seconds_held(&self) -> f64 {
        let steps = self.reachable_rate().into_iter().flat_map(|top| self.steps_at(top));
        steps.map(|step| step.plan.seconds).filter(|seconds| *seconds >= LONG_STEP_SECONDS).sum()
    }

    /// Steps in which the route did not keep up and the bystander was well, unless it has kept up
    /// at a higher rate since.
    pub fn slow_steps(&self) -> Vec<&Step> {
        let calm = || {
            self.evidence
                .on_route()
                .filter(|step| !self.evidence.is_hurt(step) && !step.ran_out_of_cpu())
        };
        let kept_up = calm().filter(|step| !step.route.route_slow).map(|step| step.plan.rate);
        let highest = kept_up.fold(0.0, f64::max);
        calm().filter(|step| step.route.route_slow && step.plan.rate >= highest).collect()
    }

    /// Harm that was no pause of the process: replies kept coming, only too few. A pool that grows
    /// passes the second try because of the first.
    pub fn outrun_steps(&self) -> impl Iterator<Item = &Step> {
        self.evidence.suspects().filter(|Step { plan, route, harm, .. }| {
            let falls_short =
                |served| plan.rate >= self.top_rate || served < CLEAR_SHORTFALL * plan.rate;
            route.capacity.is_some_and(falls_short) && harm.is_lasting() && !route.fell_silent
        })
    }

    fn plan(&self, purpose: Purpose, rate: f64, top: f64) -> Plan {
        let rate = if rate >= top { top } else { round(rate).min(top) };
        // A pool fills within one latency, and the harm then needs a second to show.
        Plan { purpose, rate, seconds: f64::max(1.5, round(self.rest.route + 1.0)) }
    }

    fn long_step(&self, purpose: Purpose, rate: f64) -> Plan {
        let plan = self.plan(purpose, rate, rate);
        Plan { seconds: plan.seconds.max(LONG_STEP_SECONDS), ..plan }
    }
}

fn control(repeated: &Repeated, room: f64) -> Next {
    let between = repeated.harm.seconds_between_events();
    let [least, best] =
        CONTROL_EVENTS.map(|events| (events * between).max(SHORTEST_CONTROL_SECONDS));
    match room >= least {
        true => Next::Run(Plan {
            purpose: Purpose::Control,
            rate: repeated.last_rate(),
            seconds: best.min(room),
        }),
        // It came with the load and went with it, twice.
        false if repeated.harm.is_lasting() => Next::Stop(Stop::Confirmed),
        false => Next::Stop(Stop::Time),
    }
}

/// To two significant digits, which is all that these measurements have.
pub fn round(rate: f64) -> f64 {
    format!("{rate:.1e}").parse().unwrap_or(rate)
}
