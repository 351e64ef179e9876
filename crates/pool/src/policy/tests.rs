use proptest::prelude::*;

use super::*;

const FOUR: Limits =
    Limits { processors: 4, min_threads: 4, max_threads: 4096, timer_shards: 4, cooperative: true };

/// An endless queue of items that never finish; each says that it blocks if `waits_on_future`.
fn flood(limits: Limits, until: Millis, waits_on_future: bool) -> Policy {
    let mut policy = Policy::new(limits, 0);
    let mut now = 0;
    while now <= until {
        policy.tick(now, true);
        while policy.activate() {
            policy.dispatched(now);
            if waits_on_future {
                policy.blocked(now);
            }
        }
        now = policy.next_tick();
    }
    policy
}

fn times_of(policy: &Policy, reason: Reason) -> Vec<Millis> {
    let changes = policy.journal().changes.iter();
    changes.filter(|change| change.reason == reason).map(|change| change.at_ms).collect()
}

#[test]
fn the_goal_starts_at_the_larger_of_processors_and_minimum() {
    let goal = |min_threads| Policy::new(Limits { min_threads, ..FOUR }, 0).counts().goal;
    assert_eq!((goal(2), goal(64)), (4, 64));
}

#[test]
fn blocking_adds_p_threads_at_once_and_then_ever_more_slowly() {
    let policy = flood(FOUR, 6000, true);
    let times = times_of(&policy, Reason::CooperativeBlocking);
    assert_eq!(times[..13], [0, 0, 0, 0, 25, 50, 75, 100, 150, 200, 250, 300, 375]);
    assert_eq!(times[times.len() - 3..], [5500, 5750, 6000]);
    assert!(times_of(&policy, Reason::Starvation).is_empty());
}

#[test]
fn the_gate_adds_a_thread_a_second_for_blocking_that_the_pool_cannot_see() {
    let uncooperative = Limits { cooperative: false, ..FOUR };
    for policy in [flood(FOUR, 3000, false), flood(uncooperative, 3000, true)] {
        assert_eq!(times_of(&policy, Reason::Starvation), [1000, 2000, 3000]);
        assert_eq!(policy.counts().threads, 7);
    }
}

#[test]
fn the_gate_stays_shut_while_items_complete_or_nothing_waits() {
    let mut policy = flood(FOUR, 0, false);
    policy.completed(900);
    policy.tick(1000, true);
    policy.tick(2000, false);
    assert_eq!(policy.counts().goal, 4);
}

#[test]
fn unblocking_takes_back_only_what_blocking_added() {
    let mut policy = flood(FOUR, 2000, false);
    assert_eq!(policy.counts().goal, 6);
    (0..4).for_each(|_| policy.blocked(2000));
    assert_eq!(policy.counts().goal, 8);
    (0..4).for_each(|_| policy.unblocked(2000));
    assert_eq!(policy.counts().goal, 6);
}

#[test]
fn threads_that_exist_are_released_without_delay() {
    let mut policy = flood(FOUR, 1000, true);
    let threads = policy.counts().threads;
    (0..threads).for_each(|_| policy.unblocked(1000));
    assert_eq!(policy.counts().goal, 4);
    assert!(!policy.completed(1000), "a worker above the goal parks");
    (0..threads).for_each(|_| policy.blocked(1001));
    assert_eq!(policy.counts().goal, threads);
}

#[test]
fn retirement_lowers_the_goal_as_far_as_the_minimum() {
    let mut policy = flood(FOUR, 2000, false);
    let mut retire_one = || {
        policy.deactivate();
        policy.retire(30_000);
        policy.counts().goal
    };
    assert_eq!([retire_one(), retire_one(), retire_one()], [5, 4, 4]);
}

/// The goal after a minute in which `per_second(goal)` items complete each second.
fn climb(per_second: impl Fn(usize) -> f64) -> usize {
    let mut policy = Policy::new(FOUR, 7);
    let mut now = 0.0;
    while now < 60_000.0 {
        now += 1000.0 / per_second(policy.counts().goal);
        policy.completed(now as Millis);
    }
    policy.counts().goal
}

#[test]
fn the_climber_keeps_only_threads_that_raise_throughput() {
    assert!(climb(|threads| 20.0 * threads as f64) > 20);
    assert!(climb(|_| 200.0) <= 5);
}

proptest! {
    #![proptest_config(starvelab_common::seeded())]

    #[test]
    fn no_order_of_events_breaks_the_limits(
        processors in 1..6usize,
        min_threads in 1..6usize,
        headroom in 0..20usize,
        cooperative: bool,
        events in prop::collection::vec((0..7u8, 0..300u64), 0..400),
    ) {
        let max_threads = min_threads + headroom;
        let limits = Limits { processors, min_threads, max_threads, cooperative, ..FOUR };
        let mut policy = Policy::new(limits, 0);
        let mut now = 0;
        for (event, pause) in events {
            now += pause;
            policy.tick(now, true);
            let Counts { threads, active, blocked, .. } = policy.counts();
            match event {
                0 | 1 => _ = policy.activate(),
                2 if blocked < active => policy.blocked(now),
                3 if blocked > 0 => policy.unblocked(now),
                4 if blocked < active => _ = policy.completed(now),
                5 if blocked < active => policy.deactivate(),
                6 if active < threads => policy.retire(now),
                _ => {}
            }
            let Counts { threads, active, goal, .. } = policy.counts();
            prop_assert!((min_threads..=max_threads).contains(&goal));
            prop_assert!(active <= threads && threads <= max_threads);
            prop_assert!(policy.next_tick() > now);
        }
    }
}
