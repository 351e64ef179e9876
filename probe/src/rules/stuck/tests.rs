//! The rules, on made-up time and made-up stacks.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use starvelab_inspect::steps::{Await, Awaited, Role, Stack};
use starvelab_inspect::{Finding, Frame};

use super::history::{HALF_LIFE, RouteHistory};
use super::*;
use crate::awaits::Traceable;
use crate::requests::{Outcome, RouteStats, Started};
use crate::threads::lock;
use Awaited::*;

const TICK: f64 = 0.2;

/// A route or a tracked name, with a clock that a test moves.
struct Bench {
    routes: &'static Routes,
    stats: &'static RouteStats,
    requests: StuckRequests,
    tasks: StuckTasks,
    start: Instant,
    seconds: f64,
    futures: Vec<Waiting>,
}

/// A future that waits at `branches`: each is what it waits for, and a line.
struct Waiting {
    future: Pin<Box<dyn Future<Output = ()>>>,
    branches: Vec<(Awaited, u32)>,
    wakers: Arc<Mutex<Vec<Waker>>>,
    in_flight: crate::requests::InFlight,
}

impl Waiting {
    fn poll(&mut self) {
        let _ = self.future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    }

    fn wake(&mut self, branch: usize) {
        lock(&self.wakers)[branch].wake_by_ref();
        self.poll();
    }
}

fn at((awaited, line): (Awaited, u32)) -> Arc<Await> {
    let mut frame = Frame::default();
    (frame.file, frame.line, frame.own) = (Some("src/main.rs".into()), Some(line), true);
    let stack = Stack { role: Role::Other, current_thread: false, frames: vec![frame] };
    Arc::new(Await { awaited, stack: Arc::new(stack) })
}

impl Bench {
    fn new(tracked: bool) -> Self {
        let routes = Routes::leak();
        Self {
            routes,
            stats: if tracked { routes.tracked("relay") } else { routes.named("/") },
            requests: StuckRequests::default(),
            tasks: StuckTasks::default(),
            start: Instant::now(),
            seconds: 0.0,
            futures: Vec::new(),
        }
    }

    fn answer(&self, millis: u64) {
        let began = Instant::now() - Duration::from_millis(millis);
        self.stats.begin(Started::Exactly(began)).outcome = Outcome::Ok;
    }

    /// All futures begin at second 0.
    fn add(&mut self, branches: &[(Awaited, u32)]) {
        let (wakers, count) = (Arc::<Mutex<Vec<Waker>>>::default(), branches.len());
        let kept = Arc::clone(&wakers);
        let future = poll_fn(move |cx| {
            *lock(&kept) = (0..count).map(|_| cx.waker().clone()).collect();
            Poll::Pending
        });
        self.add_future(future, branches, wakers);
    }

    fn add_future(
        &mut self,
        future: impl Future<Output = ()> + 'static,
        branches: &[(Awaited, u32)],
        wakers: Arc<Mutex<Vec<Waker>>>,
    ) {
        let future = Box::pin(Traceable::listed_once_pending(future, &self.stats.waiters));
        let in_flight = self.stats.begin(Started::now());
        let mut waiting = Waiting { future, branches: branches.to_vec(), wakers, in_flight };
        waiting.poll();
        self.futures.push(waiting);
    }

    /// The oldest future is woken by `branch`, and ends.
    fn end(&mut self, branch: usize, outcome: Outcome) {
        let mut ended = self.futures.remove(0);
        ended.wake(branch);
        ended.in_flight.outcome = outcome;
    }

    /// Everything that is found in the next `seconds`.
    fn run(&mut self, seconds: f64) -> Vec<Finding> {
        let mut found = Vec::new();
        for _ in 0..(seconds / TICK).round() as usize {
            self.seconds += TICK;
            let now = self.start + Duration::from_secs_f64(self.seconds);
            let moment = Moment { now, other_fault_ended: self.start, has_stacks: true };
            self.tasks.review(now);
            let judged = match self.stats.is_tracked {
                true => self.tasks.judge(self.stats, moment),
                false => self.requests.judge(self.stats, moment, |_| 0),
            };
            found.extend(judged.detections.into_iter().map(|mut detection| {
                detection.finding.line =
                    detection.stack.and_then(|stack| stack.frames[..].first()?.line);
                detection.finding
            }));
            judged.untraced.iter().for_each(|waiter| _ = waiter.trace(&self.routes.tracer));
            for waiting in self.futures.iter_mut().filter(|_| !judged.untraced.is_empty()) {
                waiting.poll();
                let mut branches = waiting.branches.iter().copied().map(at);
                self.routes.tracer.name_with(|_| branches.next().unwrap());
            }
        }
        found
    }
}

fn lines(found: &[Finding]) -> Vec<u32> {
    let lines = std::collections::BTreeSet::from_iter(found.iter().filter_map(|it| it.line));
    lines.into_iter().collect()
}

#[test]
fn a_slow_route_gets_ten_times_its_usual_p99() {
    let mut route = Bench::new(false);
    route.answer(1100);
    route.add(&[(Socket, 1)]);
    assert_eq!(route.run(9.0), []);
    assert_eq!(lines(&route.run(2.0)), [1]);
}

#[test]
fn a_slow_upload_is_stuck_only_once_its_socket_is_quiet() {
    let mut route = Bench::new(false);
    route.answer(50);
    route.add(&[(Socket, 1)]);
    route.run(2.4);
    let request = |route: &Bench| route.stats.waiters.sampled(|_| true).remove(0).1;
    route.futures[0].wake(0);
    let after = |seconds| Moment {
        now: request(&route).waiting_since + Duration::from_secs(seconds),
        other_fault_ended: route.start,
        has_stacks: true,
    };
    assert_eq!(
        [1, 3].map(|seconds| requests::is_transferring(&request(&route), after(seconds))),
        [true, false]
    );
}

#[test]
fn a_wait_counts_from_the_end_of_another_fault() {
    let (start, second) = (Instant::now(), Duration::from_secs(1));
    let moment =
        Moment { now: start + second * 5, other_fault_ended: start + second * 4, has_stacks: true };
    assert_eq!(moment.waited(start), second);
}

#[test]
fn an_outage_is_forgotten_within_minutes() {
    let (route, mut history) = (Bench::new(false), RouteHistory::default());
    let mut p99_after = |minute: u32, answers, millis| {
        (0..answers).for_each(|_| route.answer(millis));
        let now = route.start + HALF_LIFE * minute;
        history.update(
            route.stats.totals(),
            Moment { now, other_fault_ended: route.start, has_stacks: true },
        );
        history.p99().unwrap()
    };
    assert_eq!(p99_after(1, 200, 35_000), Duration::from_secs(30));
    let later = (2..9).map(|minute| p99_after(minute, 1000, 0));
    assert!(later.last().unwrap() < Duration::from_secs(30));
}

#[test]
fn the_oldest_request_gives_the_line_and_a_timeout_around_it_changes_nothing() {
    let mut route = Bench::new(false);
    route.add(&[(Timer, 9), (Permit, 2)]);
    (0..5).for_each(|_| route.add(&[(Permit, 1), (Timer, 9)]));
    let found = route.run(3.0);
    assert_eq!(lines(&found), [2]);
    assert!(found[0].evidence.iter().any(|it| it.contains("main.rs:1 instead: 5 ")));
}

#[test]
fn a_first_answer_may_be_slow_and_a_long_poll_slower() {
    for (branches, quiet) in [(&[(Socket, 1)][..], 4.6), (&[(Notification, 1), (Timer, 1)], 119.0)]
    {
        let mut route = Bench::new(false);
        route.add(branches);
        assert_eq!(route.run(quiet), []);
        assert_eq!(lines(&route.run(2.0)), [1]);
    }
}

#[test]
fn a_queue_of_requests_is_stuck_only_once_it_stops_moving() {
    let mut route = Bench::new(false);
    (0..5000).for_each(|_| route.answer(0));
    route.add(&[(Permit, 1)]);
    for second in 1..8 {
        assert_eq!(route.run(1.0), []);
        route.answer(second * 1000);
    }
    assert_eq!(lines(&route.run(31.0)), [1]);
}

#[test]
fn failures_are_timeouts_only_if_the_timer_woke_them_and_none_succeeds() {
    let found = |main, woken_by, outcome, others_succeed| {
        let (mut route, mut found) = (Bench::new(false), Vec::new());
        // No request here gets to be overdue.
        (0..100).for_each(|_| route.answer(600));
        for _ in 0..7 {
            route.add(&[(main, 1), (Timer, 2)]);
            found.extend(route.run(0.6));
            route.end(woken_by, outcome);
            if others_succeed {
                route.answer(600);
            }
        }
        found
    };
    let dead_pool = found(Permit, 1, Outcome::ServerError, false);
    assert_eq!(lines(&dead_pool), [1]);
    assert!(dead_pool[0].headline.contains("time out"));
    assert_eq!(found(Socket, 0, Outcome::ServerError, false), [], "it answers with errors");
    assert_eq!(found(Permit, 1, Outcome::ServerError, true), [], "the pool is only busy");
    assert_eq!(found(Message, 1, Outcome::ClientError, false), [], "a long poll ends with 408");
}

#[test]
fn a_request_that_only_the_probe_wakes_is_reported() {
    let mut route = Bench::new(false);
    let (waiters, mut polls) = (&route.stats.waiters, 0);
    let forgets_its_waker = poll_fn(move |_| {
        polls += 1;
        if polls == 2 { Poll::Ready(()) } else { Poll::Pending }
    });
    let mut request = Box::pin(Traceable::listed_once_pending(forgets_its_waker, waiters));
    let mut poll = || request.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    assert!(poll().is_pending());
    assert_eq!(route.run(3.0), []);
    assert!(poll().is_ready());
    assert!(route.run(TICK)[0].headline.contains("only when the probe woke it"));
}

#[test]
fn a_request_that_takes_no_waker_is_said_to() {
    let mut route = Bench::new(false);
    route.add_future(pending(), &[], Arc::default());
    assert!(route.run(6.0)[0].headline.contains("asked for no wake-up"));
}

#[test]
fn a_tracked_future_is_stuck_only_if_it_waits_for_capacity() {
    let mut tasks = Bench::new(true);
    for awaited in [Socket, Message, Reply, Notification, Task, FutureSet, Other, Timer] {
        tasks.add(&[(awaited, 1), (Timer, 1), (Shutdown, 1)]);
    }
    assert_eq!(tasks.run(60.0), []);
    tasks.add(&[(Shutdown, 1), (Lock, 20)]);
    tasks.add(&[(Permit, 30), (Timer, 1)]);
    tasks.add(&[(Room, 40)]);
    assert_eq!(lines(&tasks.run(1.0)), [20, 30, 40]);
}

#[test]
fn a_queue_of_tasks_is_stuck_only_once_it_stops_moving() {
    let mut tasks = Bench::new(true);
    (0..10).for_each(|_| tasks.add(&[(Permit, 1)]));
    for _ in 0..5 {
        assert_eq!(tasks.run(3.0), []);
        tasks.end(0, Outcome::Ok);
    }
    assert_eq!(lines(&tasks.run(60.0)), [1]);
}

#[test]
fn a_task_that_times_out_and_tries_again_gets_nowhere() {
    let (mut tasks, mut found) = (Bench::new(true), Vec::new());
    tasks.add(&[(Lock, 1), (Timer, 1)]);
    tasks.run(1.0);
    let since =
        |tasks: &Bench| tasks.stats.waiters.sampled(|_| true)[0].1.trace.clone().unwrap().since();
    let first = since(&tasks);
    for _ in 0..5 {
        tasks.futures[0].wake(1);
        found.extend(tasks.run(1.0));
    }
    assert_eq!((since(&tasks), lines(&found)), (first, vec![1]));
    tasks.futures[0].wake(0);
    tasks.run(1.0);
    assert!(since(&tasks) > first, "it got the lock");
}

#[test]
fn workers_that_share_a_receiver_are_at_rest() {
    for (receives_at, stuck_at) in [(11, &[][..]), (9, &[10])] {
        let mut tasks = Bench::new(true);
        tasks.add(&[(Message, receives_at)]);
        tasks.add(&[(Lock, 10)]);
        assert_eq!(lines(&tasks.run(10.0)), stuck_at);
    }
}
