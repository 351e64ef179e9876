//! How the loaded route itself did in one step.

use std::collections::BTreeMap;

use serde::Serialize;
use starvelab_load::Failure;

use super::reply::{Reply, share};
use super::rest::{Rest, STALL_SECONDS};

/// No reply to anyone for this long looks like a pause of the whole process.
const SILENCE_SECONDS: f64 = 0.5;
/// The route is not keeping up when this share of its requests fails.
pub const FAILING_SHARE: f64 = 0.01;

#[derive(Clone, Debug, Default, Serialize)]
pub struct RouteReading {
    /// It queued or failed its own requests.
    pub route_slow: bool,
    /// Requests a second that it served, if that was fewer than it was sent.
    pub capacity: Option<f64>,
    /// Requests that the server may still hold.
    pub unanswered: usize,
    pub fell_silent: bool,
    #[serde(skip)]
    pub sent: usize,
    #[serde(skip)]
    pub failures: BTreeMap<Failure, usize>,
}

impl RouteReading {
    pub fn of(rest: Rest, rate: f64, route: &[Reply], bystander: &[Reply]) -> Self {
        // A queue takes time to build, so only the second half counts.
        let settled = &route[route.len() / 2..];
        let route_slow = share(settled, |reply| reply.latency > rest.route_limit()) > 0.5
            || keeps_growing(route)
            || share(route, |reply| reply.outcome.is_err()) > FAILING_SHARE;
        // After a mere stall, some requests get through with no wait again.
        let is_full =
            route_slow || settled.iter().all(|reply| reply.latency > rest.route + STALL_SECONDS);
        let mut failures = BTreeMap::new();
        for failure in route.iter().filter_map(|reply| reply.outcome.err()) {
            *failures.entry(failure).or_default() += 1;
        }
        Self {
            route_slow,
            capacity: throughput(rest, route).filter(|served| is_full && *served < 0.9 * rate),
            unanswered: route.iter().filter(|reply| reply.timed_out()).count(),
            fell_silent: longest_silence(route, bystander) >= SILENCE_SECONDS,
            sent: route.len(),
            failures,
        }
    }

    pub fn served(&self) -> usize {
        self.sent - self.failures.values().sum::<usize>()
    }
}

/// Whether the wait grows as fast as it does when a tenth too many requests come. A slow route
/// would need a far longer step for that to double its latency.
fn keeps_growing(route: &[Reply]) -> bool {
    let median = |quarter: usize| {
        let mut replies =
            route[quarter * route.len() / 4..(quarter + 1) * route.len() / 4].to_vec();
        replies.sort_by(|a, b| a.latency.total_cmp(&b.latency));
        replies.get(replies.len() / 2).map_or(0.0, |reply| reply.latency)
    };
    let quarter_seconds = route.last().map_or(0.0, |last| last.due / 4.0);
    let growth = 0.1 * quarter_seconds + STALL_SECONDS;
    median(2) - median(1) > growth && median(3) - median(2) > growth
}

/// A full pool answers in waves, one latency apart, so this counts whole waves. It stops at the
/// first timeout, after which the server may be working for clients that have left.
fn throughput(rest: Rest, route: &[Reply]) -> Option<f64> {
    let served = || route.iter().filter(|reply| reply.outcome.is_ok()).map(Reply::ended_at);
    let horizon = served().reduce(f64::max).unwrap_or(f64::MAX).min(rest.timeout());
    let waves = (horizon / rest.route + 0.05).floor() - 1.0;
    let before_next_wave = (waves + 0.95) * rest.route;
    let count = served().filter(|at| *at < before_next_wave).count();
    (waves >= 1.0).then(|| count as f64 / (waves * rest.route))
}

/// The longest time without a reply to anyone.
fn longest_silence(route: &[Reply], bystander: &[Reply]) -> f64 {
    let load_end = route.last().map_or(0.0, |reply| reply.due);
    let answered = route.iter().chain(bystander).filter(|reply| !reply.timed_out());
    let mut moments: Vec<f64> = answered.map(Reply::ended_at).chain([0.0]).collect();
    moments.sort_by(f64::total_cmp);
    moments.push(load_end);
    moments.array_windows().map(|[earlier, later]| later - earlier).fold(0.0, f64::max)
}
