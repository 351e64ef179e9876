//! The ages of requests, on made-up time.

use proptest::prelude::*;

use super::*;
use crate::requests::Started;

const TICK: Duration = Duration::from_millis(200);

#[test]
fn a_slow_route_gets_ten_times_its_usual_p99() {
    let (stats, start) = (Routes::leak().named("/"), Instant::now());
    let mut history = RouteHistory::default();
    stats.begin(Started::Exactly(start - Duration::from_millis(1100))).outcome = Outcome::Ok;
    let _stuck = stats.begin(Started::Exactly(start));
    history.update(stats, true, start);
    assert!(history.overdue(start, start + Duration::from_secs(9)).is_none());
    assert!(history.overdue(start, start + Duration::from_secs(11)).is_some());
    // The wait counts from the end of another fault.
    assert!(
        history.overdue(start + Duration::from_secs(5), start + Duration::from_secs(11)).is_none()
    );
}

#[test]
fn an_outage_is_forgotten_within_minutes() {
    let (stats, start) = (Routes::leak().named("/"), Instant::now());
    let mut history = RouteHistory::default();
    let mut p99_after = |minute, answers, took| {
        for _ in 0..answers {
            stats.begin(Started::Exactly(start - took)).outcome = Outcome::Ok;
        }
        history.update(stats, true, start + HALF_LIFE * minute);
        history.p99().unwrap()
    };
    let (slow, quick) = (Duration::from_secs(35), Duration::ZERO);
    assert_eq!(p99_after(0, 200, slow), Duration::from_secs(30));
    let later = (1..8).map(|minute| p99_after(minute, 1000, quick));
    assert!(later.last().unwrap() < Duration::from_secs(30));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::testing::seeded() })]

    /// One request begins in each tick, and lasts for its number of ticks.
    #[test]
    fn cohorts_count_no_young_request_and_miss_no_old_one(lifetimes in prop::collection::vec(0..80_u32, 1..100)) {
        let (stats, start) = (Routes::leak().named("/"), Instant::now());
        let (mut history, mut open) = (RouteHistory::default(), Vec::new());
        let mut cohorts_ran_out = false;
        for (tick, lifetime) in (0..).zip(lifetimes) {
            let mut request = stats.begin(Started::Exactly(start));
            request.outcome = Outcome::ServerError;
            open.push((tick, tick + lifetime, request));
            open.retain(|(_, end, _)| *end > tick);
            cohorts_ran_out |= open.len() >= COHORTS;

            let now = start + TICK * tick;
            history.update(stats, true, now);
            let old = open.iter().filter(|(began, ..)| TICK * (tick - began) >= MIN_OVERDUE_AGE).count();
            let counted = history.overdue(start, now).map_or(0, |overdue| overdue.requests);
            prop_assert!(counted == old || (cohorts_ran_out && counted < old), "{counted} for {old}");
        }
    }
}
