//! The search and the verdict against a simulated server: a pool with one queue.

use proptest::prelude::*;

use super::reading::{End, Reply, Rest};
use super::search::{Next, Plan, Purpose, Search, Step};
use super::verdict::{Cause, Stop, Verdict};

#[derive(Clone, Copy)]
struct Server {
    threads: usize,
    latency: f64,
    /// Whether the bystander waits for the same threads.
    shared: bool,
    /// Whether a request that finds no free thread is refused.
    sheds: bool,
    bystander_cost: f64,
}

const BLOCKING: Server =
    Server { threads: 4, latency: 0.2, shared: true, sheds: false, bystander_cost: 0.0 };
const ASYNC: Server = Server { threads: 1000, ..BLOCKING };
const ROUND_TRIP: f64 = 0.0005;

impl Server {
    fn rest(&self) -> Rest {
        Rest { route: self.latency + ROUND_TRIP, bystander: self.bystander_cost + ROUND_TRIP }
    }

    /// `pause` stops the whole server between two moments of the step.
    fn step(&self, plan: Plan, pause: (f64, f64)) -> Step {
        let rest = self.rest();
        let arrivals = |rate: f64, seconds: f64, watching| {
            (0..(rate * seconds).ceil() as usize).map(move |i| (i as f64 / rate, watching))
        };
        let mut requests: Vec<_> = arrivals(plan.rate, plan.seconds, false)
            .chain(arrivals(rest.bystander_rate(), plan.seconds + rest.route, true))
            .collect();
        requests.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut free_at = std::collections::VecDeque::from(vec![0.0_f64; self.threads]);
        let mut replies = [Vec::new(), Vec::new()];
        for (due, watching) in requests {
            let cheap = watching || plan.purpose == Purpose::Control;
            let cost = if cheap { self.bystander_cost } else { self.latency };
            let mut start = if (pause.0..pause.1).contains(&due) { pause.1 } else { due };
            let refused = self.sheds && !cheap && free_at[0] > start;
            if !refused && (self.shared || !cheap) {
                start = start.max(free_at.pop_front().unwrap());
                free_at.insert(free_at.partition_point(|at| *at < start + cost), start + cost);
            }
            let (latency, end) = match start + cost + ROUND_TRIP - due {
                _ if refused => (ROUND_TRIP, End::Failed),
                latency if latency > rest.timeout() => (rest.timeout(), End::TimedOut),
                latency => (latency, End::Ok),
            };
            replies[usize::from(watching)].push(Reply { due, latency, end });
        }
        let reading = rest.read(plan.rate, &replies[0], &replies[1]);
        Step { plan, valid: true, reading, recovered: true, cpu_percent: None }
    }

    fn check(&self, must_hold: Option<f64>, tamper: impl Fn(usize, &mut Step)) -> (Search, Stop) {
        let mut search =
            Search { is_gate: must_hold.is_some(), ..Search::new(self.rest(), must_hold) };
        loop {
            assert!(search.steps.len() < 12, "the search does not end: {:?}", search.steps);
            match search.next() {
                Next::Stop(stop) => return (search, stop),
                Next::Run(plan) => {
                    assert!(plan.rate <= search.top_rate);
                    let mut step = self.step(plan, (0.0, 0.0));
                    tamper(search.steps.len(), &mut step);
                    search.steps.push(step);
                }
            }
        }
    }

    fn verdict(&self, tamper: impl Fn(usize, &mut Step)) -> Option<Verdict> {
        let (search, stop) = self.check(None, tamper);
        search.verdict(stop)
    }
}

fn untouched(_: usize, _: &mut Step) {}

proptest! {
    #![proptest_config(starvelab_common::seeded())]

    #[test]
    fn any_shared_pool_within_reach_is_found_and_sized(log_threads in 0.0..5.5f64, log_ms in 1.0..7.0f64) {
        let server = Server { threads: log_threads.exp() as usize, latency: log_ms.exp() / 1000.0, ..BLOCKING };
        let capacity = server.threads as f64 / server.latency;
        prop_assume!(capacity < 0.85 * Search::new(server.rest(), None).top_rate);

        let verdict = server.verdict(untouched);
        let Some(Verdict::Starves { from_rate, pool_size: Some(pool_size), .. }) = verdict else {
            return Err(TestCaseError::fail(format!("{verdict:?}")));
        };
        prop_assert!((from_rate / capacity - 1.0).abs() < 0.15, "{from_rate} for {capacity}");
        prop_assert!(pool_size.abs_diff(server.threads) <= server.threads / 6, "{pool_size}");
    }

    #[test]
    fn a_pool_of_its_own_never_starves(threads in 1..40usize, ms in 50..1000u32, sheds: bool) {
        let server = Server { threads, latency: f64::from(ms) / 1000.0, shared: false, sheds, ..BLOCKING };
        let verdict = server.verdict(untouched);
        prop_assert!(matches!(verdict, Some(Verdict::Isolated { .. })), "{verdict:?}");
    }
}

#[test]
fn an_async_route_holds_to_the_top_rate() {
    assert_eq!(ASYNC.verdict(untouched), Some(Verdict::Held { up_to_rate: 1000.0 }));
}

#[test]
fn a_required_rate_is_tried_exactly_and_decides_on_either_side_of_the_capacity() {
    let verdict = |rate| {
        let (search, stop) = BLOCKING.check(Some(rate), untouched);
        search.verdict(stop).unwrap()
    };
    assert_eq!(verdict(18.25), Verdict::Held { up_to_rate: 18.25 });
    assert!(matches!(verdict(23.0), Verdict::Starves { pool_size: Some(4), .. }));
}

#[test]
fn a_short_pause_hurts_nobody_and_a_long_one_is_tried_again() {
    for (pause, noticed) in [((0.5, 1.0), 0), ((0.1, 1.4), 1)] {
        let (search, stop) = ASYNC.check(None, |index, step| {
            if index == 1 {
                *step = ASYNC.step(step.plan, pause);
            }
        });
        assert_eq!(search.verdict(stop), Some(Verdict::Held { up_to_rate: 1000.0 }));
        assert_eq!(search.unconfirmed().count(), noticed);
    }
}

#[test]
fn one_slow_step_of_the_route_is_not_a_verdict_either() {
    let verdict = ASYNC.verdict(|index, step| step.reading.route_slow = index == 4);
    assert_eq!(verdict, Some(Verdict::Held { up_to_rate: 1000.0 }));
}

#[test]
fn a_route_is_not_blamed_for_a_rate_that_no_route_can_take() {
    let (search, stop) = Server { threads: 1, latency: 0.002, bystander_cost: 0.002, ..BLOCKING }
        .check(None, untouched);
    assert_eq!(
        (stop, search.verdict(stop)),
        (Stop::Server, Some(Verdict::Held { up_to_rate: 200.0 }))
    );
}

#[test]
fn a_driver_that_falls_behind_never_blames_the_server() {
    let (search, stop) = ASYNC.check(None, |_, step| {
        step.valid = step.plan.rate < 500.0;
        step.reading.bystander_hurt = !step.valid;
    });
    assert_eq!(
        (stop, search.verdict(stop)),
        (Stop::Driver, Some(Verdict::Held { up_to_rate: 160.0 }))
    );
}

#[test]
fn harm_that_could_not_be_tried_again_gives_no_verdict() {
    assert_eq!(BLOCKING.verdict(|_, step| step.valid = step.plan.purpose == Purpose::Climb), None);
}

#[test]
fn a_server_that_stays_down_gets_no_more_load() {
    let (search, stop) =
        BLOCKING.check(None, |_, step| step.recovered = !step.reading.bystander_hurt);
    assert_eq!(search.steps.len(), 2);
    assert!(matches!(search.verdict(stop), Some(Verdict::Starves { .. })));
}

#[test]
fn cpu_tells_starvation_from_overload() {
    for (cpu, expected) in
        [(Some(4.0), Cause::Starvation), (Some(190.0), Cause::Overload), (None, Cause::Unknown)]
    {
        let verdict = BLOCKING.verdict(|_, step| step.cpu_percent = cpu);
        assert!(matches!(verdict, Some(Verdict::Starves { cause, .. }) if cause == expected));
    }
}

#[test]
fn a_gate_passes_only_if_its_rate_was_tried_and_both_routes_held() {
    let passed = |server: Server, tamper: fn(usize, &mut Step)| {
        let (search, stop) = server.check(Some(100.0), tamper);
        search.passed(stop)
    };
    assert_eq!(passed(ASYNC, untouched), Some(true));
    assert_eq!(passed(BLOCKING, untouched), Some(false));
    assert_eq!(passed(Server { shared: false, sheds: true, ..BLOCKING }, untouched), Some(false));
    assert_eq!(passed(ASYNC, |_, step| step.valid = step.plan.rate < 100.0), None);
}

#[test]
fn a_gate_forgives_a_pause_but_not_a_pool_that_had_to_grow() {
    let passed = |rate, first_try: Server, pause| {
        let (search, stop) = ASYNC.check(Some(rate), |index, step| {
            if index == 2 {
                *step = first_try.step(step.plan, pause);
                assert!(step.reading.bystander_hurt);
            }
        });
        search.passed(stop)
    };
    // The third step is at the gate's own rate, or at 160/s if that is less.
    for rate in [100.0, 200.0, 1000.0] {
        assert_eq!(passed(rate, ASYNC, (0.5, 1.8)), Some(true));
        assert_eq!(passed(rate, Server { threads: 10, ..BLOCKING }, (0.0, 0.0)), Some(false));
    }
}

#[test]
fn a_gate_forgives_a_first_step_that_was_only_delayed() {
    let (search, stop) = ASYNC.check(Some(200.0), |index, step| {
        if index == 0 {
            step.reading.bystander_hurt = true;
            step.reading.capacity = Some(0.875 * step.plan.rate);
        }
    });
    assert_eq!(search.passed(stop), Some(true));
}

#[test]
fn a_step_that_was_not_counted_cannot_help_a_slow_route_through_a_gate() {
    let (search, stop) = ASYNC.check(Some(100.0), |index, step| {
        step.valid = index != 3;
        step.reading.route_slow = index >= 3;
    });
    assert_eq!(search.passed(stop), Some(false));
}
