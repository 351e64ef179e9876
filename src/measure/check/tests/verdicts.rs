use proptest::prelude::*;

use super::simulation::{ASYNC, BLOCKING, Server};
use crate::measure::check::activity::{Activity, CpuUse};
use crate::measure::check::search::{Stop, default_top_rate};
use crate::measure::check::step::{Purpose, Recovery, Step};
use crate::measure::check::verdict::Verdict;

const ONCE: f64 = 1000.0;

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..starvelab_common::seeded() })]

    #[test]
    fn any_shared_pool_within_reach_is_found(log_threads in 0.0..5.5f64, log_ms in 1.0..7.0f64) {
        let server = Server { threads: log_threads.exp() as usize, latency: log_ms.exp() / 1000.0, ..BLOCKING };
        let capacity = server.threads as f64 / server.latency;
        prop_assume!(capacity < 0.85 * default_top_rate(server.rest()));

        let verdict = server.check(None).verdict();
        let Some(Verdict::Starves { from_rate, was_full }) = verdict else {
            return Err(TestCaseError::fail(format!("{verdict:?}")));
        };
        // Close to its capacity, a pool may stall the bystander before its own queue shows.
        // The rate is then only the one that was tried.
        let allowed = if was_full { 0.85..1.15 } else { 0.4..1.3 };
        prop_assert!(allowed.contains(&(from_rate / capacity)), "{from_rate} for {capacity}");
    }

    #[test]
    fn a_pool_of_its_own_never_starves(threads in 1..40usize, ms in 50..1000u32, sheds: bool) {
        let server = Server { threads, latency: f64::from(ms) / 1000.0, shared: false, sheds, ..BLOCKING };
        let verdict = server.check(None).verdict();
        prop_assert!(matches!(verdict, Some(Verdict::Isolated { .. })), "{verdict:?}");
    }

    #[test]
    fn occasional_blocking_fails_a_gate(first in 0.0..4.0, every in 0.6..4.0, length in 0.2..0.5) {
        prop_assert_eq!(Server::stalling(first, every, length, true).check(Some(40.0)).passed(), Some(false));
    }

    #[test]
    fn rarer_blocking_never_passes_one(first in 0.0..8.0, every in 4.0..8.0, length in 0.4..2.0) {
        prop_assert_ne!(Server::stalling(first, every, length, true).check(Some(40.0)).passed(), Some(true));
    }

    #[test]
    fn stalls_that_come_by_themselves_are_never_put_on_the_route(first in 0.0..6.0, every in 0.6..8.0, length in 0.1..0.5) {
        prop_assert_ne!(Server::stalling(first, every, length, false).check(Some(40.0)).passed(), Some(false));
    }

    #[test]
    fn a_gate_forgives_one_pause(at in 0.0..15.0, length in 0.1..1.2) {
        prop_assert_eq!(Server::stalling(at, ONCE, length, false).check(Some(200.0)).passed(), Some(true));
    }
}

#[test]
fn an_async_route_holds_to_the_top_rate() {
    assert_eq!(ASYNC.check(None).verdict(), Some(Verdict::Held { up_to_rate: 1000.0 }));
}

#[test]
fn a_required_rate_is_tried_exactly_and_decides_on_either_side_of_the_capacity() {
    assert_eq!(BLOCKING.check(Some(16.75)).verdict(), Some(Verdict::Held { up_to_rate: 16.75 }));
    assert!(matches!(BLOCKING.check(Some(23.0)).verdict(), Some(Verdict::Starves { .. })));
}

#[test]
fn a_few_failed_health_checks_fail_a_gate() {
    for fails_one_in in [2, 10, 50] {
        assert_eq!(Server { fails_one_in, ..ASYNC }.check(Some(100.0)).passed(), Some(false));
    }
}

#[test]
fn a_server_that_stalls_by_itself_passes_only_if_it_does_so_seldom() {
    assert_eq!(Server::stalling(0.0, 1.5, 0.15, false).check(Some(40.0)).passed(), Some(true));
    assert_eq!(Server::stalling(0.0, 1.0, 0.5, false).check(Some(40.0)).passed(), None);
}

#[test]
fn a_budget_decides_on_either_side_of_the_p99() {
    let passed =
        |server: Server, budget| server.check_with(Some(40.0), Some(budget), |_, _| ()).passed();
    let blocks = Server::stalling(0.0, 1.0, 0.3, true);
    assert_eq!([passed(blocks, 0.5), passed(blocks, 0.2)], [Some(true), Some(false)]);
    let blocks_briefly = Server::stalling(0.0, 0.11, 0.02, true);
    assert_eq!(
        [passed(blocks_briefly, 0.05), passed(blocks_briefly, 0.01)],
        [Some(true), Some(false)]
    );
}

#[test]
fn one_slow_step_of_the_route_is_not_a_verdict() {
    let checked = ASYNC.check_with(None, None, |index, step| step.route.route_slow = index == 4);
    assert_eq!(checked.verdict(), Some(Verdict::Held { up_to_rate: 1000.0 }));
}

#[test]
fn a_route_that_fails_in_one_step_or_serves_a_fifth_too_few_fails_a_gate() {
    let burst_of_errors = ASYNC.check_with(Some(100.0), None, |index, step| {
        if index == 3 {
            *step = Server { shared: false, sheds: true, ..BLOCKING }.step(step.plan, 0.0);
        }
    });
    assert_eq!(burst_of_errors.passed(), Some(false));
    let slow = Server { threads: 80, latency: 1.0, shared: false, ..BLOCKING };
    assert_eq!(
        [slow.check(Some(100.0)).passed(), slow.check(Some(75.0)).passed()],
        [Some(false), Some(true)]
    );
}

#[test]
fn a_servers_own_stalls_do_not_excuse_failed_health_checks() {
    let server = Server { fails_one_in: 8, ..Server::stalling(0.0, 2.0, 0.2, false) };
    assert_eq!(server.check(Some(40.0)).passed(), Some(false));
}

#[test]
fn a_route_is_not_blamed_for_a_rate_that_no_route_can_take() {
    let checked =
        Server { threads: 1, latency: 0.002, bystander_cost: 0.002, ..BLOCKING }.check(None);
    assert_eq!(
        (checked.stop, checked.verdict()),
        (Stop::Server, Some(Verdict::Held { up_to_rate: 200.0 }))
    );
}

pub fn out_of_cpu(_: usize, step: &mut Step) {
    let full = CpuUse { running: 1.0, waiting_for_core: 0.0 };
    step.activity = Some(Activity {
        busy_share: 1.0,
        in_stalls: full,
        cpu_seconds_a_request: 0.001,
        ..Activity::default()
    });
}

#[test]
fn nor_for_a_lack_of_cpu_that_any_route_would_have() {
    assert_eq!(
        BLOCKING.check_with(None, None, out_of_cpu).verdict(),
        Some(Verdict::Held { up_to_rate: 10.0 })
    );
    assert_eq!(BLOCKING.check_with(Some(100.0), None, out_of_cpu).passed(), None);
}

#[test]
fn a_driver_that_falls_behind_never_blames_the_server() {
    let checked = BLOCKING.check_with(None, None, |_, step| step.valid = step.plan.rate < 20.0);
    assert_eq!(
        (checked.stop, checked.verdict()),
        (Stop::Driver, Some(Verdict::Held { up_to_rate: 10.0 }))
    );
}

#[test]
fn harm_that_could_not_be_tried_again_gives_no_verdict() {
    for untried in [Purpose::Confirm, Purpose::Control] {
        let checked =
            BLOCKING.check_with(None, None, |_, step| step.valid = step.plan.purpose != untried);
        assert_eq!(checked.verdict(), None);
    }
}

#[test]
fn a_server_that_stays_down_gets_no_more_load_and_one_that_stays_slow_no_verdict() {
    for (recovery, passed) in [(Recovery::NoAnswer, Some(false)), (Recovery::StillHurt, None)] {
        let checked = BLOCKING.check_with(None, None, |index, step| {
            if index == 1 {
                step.recovery = recovery;
            }
        });
        assert_eq!((checked.search.evidence.steps.len(), checked.passed()), (2, passed));
    }
}

#[test]
fn a_gate_passes_only_if_its_rate_was_tried_and_both_routes_held() {
    let passed = |server: Server| server.check(Some(100.0)).passed();
    assert_eq!(passed(ASYNC), Some(true));
    assert_eq!(passed(BLOCKING), Some(false));
    assert_eq!(passed(Server { shared: false, sheds: true, ..BLOCKING }), Some(false));
    let untried =
        ASYNC.check_with(Some(100.0), None, |_, step| step.valid = step.plan.rate < 100.0);
    assert_eq!(untried.passed(), None);
}

pub fn pool_that_grows(index: usize, step: &mut Step) {
    if index == 2 {
        *step = Server { threads: 10, ..BLOCKING }.step(step.plan, 0.0);
    }
}

#[test]
fn a_gate_does_not_forgive_a_pool_that_had_to_grow() {
    // The third step is at the gate's own rate, or at 160/s if that is less.
    for rate in [100.0, 200.0, 1000.0] {
        assert_eq!(ASYNC.check_with(Some(rate), None, pool_that_grows).passed(), Some(false));
    }
}

#[test]
fn a_step_that_was_not_counted_cannot_help_a_slow_route_through_a_gate() {
    let checked = ASYNC.check_with(Some(100.0), None, |index, step| {
        step.valid = index != 3;
        step.route.route_slow = index >= 3;
    });
    assert_eq!(checked.passed(), Some(false));
}
