//! One time that the blocking pool is full: the calls that hold it, and the route that made them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Detection, ThreadSample};
use starvelab_inspect::wording::{count, doing, time};
use starvelab_inspect::{Frame, Kind, Wait};

use crate::rules::thresholds::FILLED_WITHIN;
use crate::rules::traffic::{RouteLoad, Traffic};
use crate::samples::SleepDetail;

const MOST_LISTED: usize = 3;
const DNS_ADVICE: &str = "Each DNS lookup holds a thread until the resolver answers, and no timeout \
    of Tokio's ends it. Use an asynchronous resolver such as hickory-resolver, cache the answers, or \
    limit the lookups with a semaphore. tokio::fs and spawn_blocking wait in the same queue.";

pub(super) struct Episode {
    since: Instant,
    pub last_seen: Instant,
    threads: usize,
    /// The places at which the pool's threads sleep, with how many do; the commonest first.
    calls: Vec<(SleepDetail, usize)>,
    /// The route that may have filled the pool, and its requests in flight at that time.
    suspect: Option<RouteLoad>,
}

impl Episode {
    /// A closure does not say which route it is from. Once the pool is full, every route that needs
    /// it piles up, so only those count that had requests waiting `at_start`, and that were not
    /// answering promptly until then.
    pub fn new(
        since: Instant,
        scan: &[ThreadSample],
        workers: usize,
        at_start: &[RouteLoad],
        traffic: &Traffic,
    ) -> Self {
        let mut episode =
            Self { since, last_seen: since, threads: 0, calls: Vec::new(), suspect: None };
        episode.read_threads(scan, workers);
        let filled = since.checked_sub(FILLED_WITHIN).unwrap_or(since);
        let may_have_filled = |load: &&RouteLoad| {
            let earlier = traffic.in_flight_while_answering(load.route, filled);
            load.in_flight > 0 && earlier.is_none_or(|held| held as usize * 2 > episode.threads)
        };
        let suspects = at_start.iter().filter(may_have_filled);
        episode.suspect = suspects.max_by_key(|load| (load.in_flight, load.route)).copied();
        episode
    }

    pub fn read_threads(&mut self, scan: &[ThreadSample], workers: usize) {
        let mut calls = BTreeMap::new();
        for asleep in scan.iter().filter_map(ThreadSample::offloaded) {
            calls.entry((place(asleep), asleep.wait as u8)).or_insert((asleep, 0)).1 += 1;
        }
        self.calls =
            calls.into_values().map(|(asleep, threads)| (asleep.clone(), threads)).collect();
        self.calls.sort_by_key(|(_, threads)| Reverse(*threads));
        self.threads = scan.len().saturating_sub(workers).max(self.stacks_read());
    }

    fn stacks_read(&self) -> usize {
        self.calls.iter().map(|(_, threads)| threads).sum()
    }

    pub fn detection(&mut self, now: Instant, wait: Duration, routes: &[RouteLoad]) -> Detection {
        self.last_seen = now;
        let commonest = self.calls.first().map(|(asleep, _)| asleep);
        // Libraries use the pool for their own ends, such as DNS, on behalf of any task.
        let library = commonest.filter(|asleep| is_library_job(asleep));
        let suspect = self.suspect.filter(|_| library.is_none());

        let mut headline = "the blocking pool is full".to_owned();
        if let Some(asleep) = commonest {
            headline +=
                &format!(", with its threads {}", doing(Kind::WorkerBlocked, Some(asleep.wait)));
            headline += &library.map(place).unwrap_or_default();
        }
        let evidence = self.evidence(wait, suspect, routes);
        let mut detection = Detection::new(Kind::BlockingPoolFull, self.since, headline, evidence);
        detection.stack = commonest.map(|asleep| asleep.stack.clone());
        let finding = &mut detection.finding;
        finding.route = suspect.map(|load| load.route.to_owned());
        finding.waits_on = commonest.map(|asleep| asleep.wait);
        if finding.waits_on == Some(Wait::Dns) {
            finding.advice = DNS_ADVICE.into();
        }
        finding.threads = self.threads;
        finding.time_lost_ms = (now - self.since).as_millis() as u64 * self.threads.max(1) as u64;
        detection
    }

    fn evidence(
        &self,
        wait: Duration,
        suspect: Option<RouteLoad>,
        routes: &[RouteLoad],
    ) -> Vec<String> {
        let mut evidence =
            vec![format!("An empty spawn_blocking call has waited {} for a thread.", time(wait))];
        if self.threads > 0 {
            evidence
                .push(format!("The pool has {}, and none is free.", count(self.threads, "thread")));
        }
        evidence.extend(self.calls.iter().take(MOST_LISTED).map(|(asleep, threads)| {
            let read = count(self.stacks_read(), "stack");
            format!("In {}{}: {threads} of {read} read from the pool.", asleep.call, place(asleep))
        }));
        evidence.extend(suspect.map(|RouteLoad { route, in_flight, .. }| {
            format!(
                "{route} had {} waiting when the pool filled.",
                count(in_flight as usize, "request")
            )
        }));
        let is_other = |load: &&RouteLoad| suspect.is_none_or(|it| it.route != load.route);
        let mut others: Vec<_> =
            routes.iter().filter(is_other).filter(|it| it.in_flight > 0).collect();
        others.sort_by_key(|load| Reverse(load.in_flight));
        let listed =
            others.iter().take(MOST_LISTED).map(|it| format!("{} to {}", it.in_flight, it.route));
        if !others.is_empty() {
            let listed = listed.collect::<Vec<_>>().join(", ");
            evidence.push(format!(
                "Requests in flight that may only be waiting for the pool: {listed}."
            ));
        }
        evidence
    }
}

/// Whether none of the job is the service's code. A Rust function without a file may be.
fn is_library_job(asleep: &SleepDetail) -> bool {
    let may_be_own = |frame: &Frame| {
        frame.own
            || (frame.file.is_none() && frame.function.contains("::") && asleep.wait != Wait::Dns)
    };
    !asleep.stack.frames.iter().any(may_be_own)
}

/// The service's own line or else the library function that the job called, after a comma.
fn place(asleep: &SleepDetail) -> String {
    let stack = &asleep.stack;
    match stack.innermost_own_frame() {
        Some(frame) => {
            frame.location().map_or_else(|| called(frame), |line| format!(", at {line}"))
        }
        None => {
            let is_named = |frame: &&Frame| !frame.function.contains(['{', '<']);
            stack.frames.iter().rfind(is_named).map(called).unwrap_or_default()
        }
    }
}

fn called(frame: &Frame) -> String {
    format!(", in {}", frame.function)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use starvelab_inspect::Finding;
    use starvelab_inspect::steps::Stack;

    use super::*;
    use crate::samples::Role;

    /// Eight threads are in `getaddrinfo`. `/file` had been answering, and has the most requests.
    fn finding(own: bool, at_start: &[(&'static str, u32)]) -> Finding {
        let mut frame = Frame::default();
        (frame.function, frame.own) = ("getaddrinfo".into(), own);
        let stack = Stack { role: Role::Offloaded, current_thread: false, frames: vec![frame] };
        let asleep = SleepDetail {
            stack: Arc::new(stack),
            wait: Wait::Dns,
            call: "poll".into(),
            in_kernel_housekeeping: false,
            poller: None,
        };
        let scan = vec![ThreadSample { asleep: Some(asleep), ..ThreadSample::default() }; 8];
        let (mut traffic, start) = (Traffic::default(), Instant::now());
        for succeeded in [10, 20] {
            traffic
                .record(vec![RouteLoad { route: "/file", succeeded, ..Default::default() }], start);
        }
        let load = |&(route, in_flight)| RouteLoad { route, in_flight, ..RouteLoad::default() };
        let (routes, full) = (Vec::from_iter(at_start.iter().map(load)), start + FILLED_WITHIN);
        Episode::new(full, &scan, 0, &routes, &traffic)
            .detection(full, Duration::ZERO, &routes)
            .finding
    }

    #[test]
    fn a_route_that_only_piles_up_behind_the_calls_is_not_blamed() {
        assert_eq!(finding(true, &[("/file", 50), ("/fetch", 8)]).route.unwrap(), "/fetch");
        assert_eq!(finding(true, &[("/file", 50)]).route, None);
    }

    #[test]
    fn a_librarys_own_calls_are_named_in_place_of_a_route() {
        let finding = finding(false, &[("/upload", 50)]);
        assert_eq!(finding.route, None);
        assert!(finding.headline.ends_with("blocked on a DNS lookup, in getaddrinfo"));
        assert!(finding.advice.contains("resolver"));
    }
}
