//! Each route's requests over the last few seconds.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::requests::{Outcome, Routes};

const GAP: Duration = Duration::from_millis(500);
const KEPT: usize = 6;

/// One route at one moment. The counts of ended requests are totals.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RouteLoad {
    pub route: &'static str,
    pub in_flight: u32,
    pub succeeded: u64,
    pub ended: u64,
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Traffic(VecDeque<(Instant, Vec<RouteLoad>)>);

pub(super) fn read(routes: &'static Routes) -> Vec<RouteLoad> {
    let loads = routes.iter().map(|stats| {
        let totals = stats.totals();
        RouteLoad {
            route: &stats.template,
            in_flight: totals.in_flight,
            succeeded: totals.count(Outcome::Ok),
            ended: Outcome::ALL.into_iter().map(|outcome| totals.count(outcome)).sum(),
        }
    });
    loads.collect()
}

impl Traffic {
    pub fn is_due(&self, now: Instant) -> bool {
        self.0.back().is_none_or(|(at, _)| now - *at >= GAP)
    }

    pub fn record(&mut self, loads: Vec<RouteLoad>, now: Instant) {
        self.0.drain(..self.0.len().saturating_sub(KEPT - 1));
        self.0.push_back((now, loads));
    }

    pub fn in_flight(&self) -> usize {
        self.latest().iter().map(|load| load.in_flight as usize).sum()
    }

    /// The requests that ended between the oldest reading and the latest.
    pub fn ended(&self) -> u64 {
        let total = |loads: &[RouteLoad]| loads.iter().map(|load| load.ended).sum::<u64>();
        total(self.latest()) - self.0.front().map_or(0, |(_, loads)| total(loads))
    }

    /// How many requests the route had in flight just before `time`, if it was answering then.
    pub fn in_flight_while_answering(&self, route: &str, time: Instant) -> Option<u32> {
        let earlier = self.0.iter().filter(|(at, _)| *at <= time);
        let mut loads = earlier.map(|(_, loads)| loads.iter().find(|load| load.route == route));
        let (first, last) = (loads.next()?.map_or(0, |load| load.succeeded), loads.next_back()??);
        (last.succeeded > first).then_some(last.in_flight)
    }

    fn latest(&self) -> &[RouteLoad] {
        self.0.back().map_or(&[], |(_, loads)| loads)
    }
}
