//! A pool of threads with one queue, and whole checks of it on made-up time.

use std::collections::VecDeque;

use http::StatusCode;
use starvelab_load::Failure;

use crate::measure::check::evidence::Evidence;
use crate::measure::check::harm::Harm;
use crate::measure::check::reply::Reply;
use crate::measure::check::rest::Rest;
use crate::measure::check::route_reading::RouteReading;
use crate::measure::check::search::{Next, Search, Stop, default_top_rate};
use crate::measure::check::step::{Plan, Purpose, Recovery, Step};
use crate::measure::check::verdict::{Verdict, judge};

const ROUND_TRIP: f64 = 0.0005;
const MAX_SECONDS: f64 = 29.0;

#[derive(Clone, Copy)]
pub struct Server {
    pub threads: usize,
    pub latency: f64,
    /// Whether the bystander waits for the same threads.
    pub shared: bool,
    /// Whether a request that finds no free thread is refused.
    pub sheds: bool,
    pub bystander_cost: f64,
    /// One in this many of the bystander's requests fails while the route is under load.
    pub fails_one_in: usize,
    pub stalls: Option<Stalls>,
}

/// Of the whole server, in seconds from the start of the check.
#[derive(Clone, Copy)]
pub struct Stalls {
    pub first: f64,
    pub every: f64,
    pub length: f64,
    /// Or else they come by themselves.
    pub need_the_route: bool,
}

pub const BLOCKING: Server = Server {
    threads: 4,
    latency: 0.2,
    shared: true,
    sheds: false,
    bystander_cost: 0.0,
    fails_one_in: usize::MAX,
    stalls: None,
};
pub const ASYNC: Server = Server { threads: 1000, ..BLOCKING };

pub struct Checked {
    pub search: Search,
    pub stop: Stop,
}

impl Checked {
    pub fn verdict(&self) -> Option<Verdict> {
        judge(&self.search, self.stop, None).map(|judgement| judgement.verdict)
    }

    pub fn passed(&self) -> Option<bool> {
        judge(&self.search, self.stop, None)?.passed
    }
}

impl Server {
    pub fn stalling(first: f64, every: f64, length: f64, need_the_route: bool) -> Self {
        Self { stalls: Some(Stalls { first, every, length, need_the_route }), ..ASYNC }
    }

    pub fn rest(&self) -> Rest {
        Rest { route: self.latency + ROUND_TRIP, bystander: self.bystander_cost + ROUND_TRIP }
    }

    fn stall_left(&self, now: f64, on_route: bool) -> f64 {
        let stalls = self
            .stalls
            .filter(|stalls| (on_route || !stalls.need_the_route) && now >= stalls.first);
        stalls.map_or(0.0, |stalls| {
            f64::max(0.0, stalls.length - (now - stalls.first) % stalls.every)
        })
    }

    pub fn step(&self, plan: Plan, began: f64) -> Step {
        let (rest, on_route) = (self.rest(), plan.purpose != Purpose::Control);
        let arrivals = |rate: f64, seconds: f64, watching| {
            (0..(rate * seconds).ceil() as usize).map(move |i| (i as f64 / rate, watching))
        };
        let mut requests: Vec<_> = arrivals(plan.rate, plan.seconds, false)
            .chain(arrivals(rest.bystander_rate(), plan.seconds + rest.route, true))
            .collect();
        requests.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut free_at = VecDeque::from(vec![0.0_f64; self.threads]);
        let mut replies = [Vec::new(), Vec::new()];
        for (due, watching) in requests {
            let cheap = watching || !on_route;
            let cost = if cheap { self.bystander_cost } else { self.latency };
            let mut start = due + self.stall_left(began + due, on_route);
            let refused = match watching {
                true => on_route && (replies[1].len() + 1) % self.fails_one_in == 0,
                false => self.sheds && on_route && free_at[0] > start,
            };
            if !refused && (self.shared || !cheap) {
                start = start.max(free_at.pop_front().unwrap());
                free_at.insert(free_at.partition_point(|at| *at < start + cost), start + cost);
            }
            let (latency, outcome) = match start + cost + ROUND_TRIP - due {
                _ if refused => (ROUND_TRIP, Err(Failure::Status(StatusCode::SERVICE_UNAVAILABLE))),
                latency if latency > rest.timeout() => (rest.timeout(), Err(Failure::Timeout)),
                latency => (latency, Ok(())),
            };
            replies[usize::from(watching)].push(Reply { due, latency, outcome });
        }
        Step {
            plan,
            valid: true,
            harm: Harm::of(&replies[1], rest.bystander_limit()),
            route: RouteReading::of(rest, plan.rate, &replies[0], &replies[1]),
            recovery: Recovery::Recovered,
            activity: None,
        }
    }

    pub fn check(&self, must_hold: Option<f64>) -> Checked {
        self.check_with(must_hold, None, |_, _| ())
    }

    /// `tamper` may change each step, which it gets with its index.
    pub fn check_with(
        &self,
        must_hold: Option<f64>,
        budget: Option<f64>,
        tamper: impl Fn(usize, &mut Step),
    ) -> Checked {
        let mut search = Search {
            rest: self.rest(),
            top_rate: must_hold.unwrap_or(default_top_rate(self.rest())),
            is_gate: must_hold.is_some(),
            max_seconds: MAX_SECONDS,
            evidence: Evidence { budget, ..Evidence::default() },
        };
        let mut now = 2.0;
        loop {
            let plan = match search.next(MAX_SECONDS - now) {
                Next::Stop(stop) => return Checked { search, stop },
                Next::Run(plan) => plan,
            };
            let mut step = self.step(plan, now);
            now += plan.seconds + self.latency.min(0.2);
            assert!(plan.rate <= search.top_rate && now <= MAX_SECONDS);
            // The wait for the bystander to recover.
            now += self.stall_left(now, false);
            tamper(search.evidence.steps.len(), &mut step);
            search.evidence.steps.push(step);
        }
    }
}
