//! The thresholds, on made-up time.

use super::*;
use crate::diagnosis::{WorkerSample, WorkerState};

const TICK: Duration = Duration::from_millis(20);

/// The first tick with a finding, if `stalls` gives the age in ticks of each stall at each tick. A
/// large pool idles beside the workers, and must make no difference.
fn first_finding(workers: usize, stalls: impl Fn(u32) -> Vec<u32>) -> Option<u32> {
    let (mut rule, start) = (Stalls::default(), Instant::now());
    let worker = |id| {
        let pool = if id < workers { "" } else { "idle" }.into();
        WorkerSample { id, pool, state: WorkerState::Parked, route: None }
    };
    let stall = |age| Stall { lasted: TICK * age, ..Stall::default() };
    (0..500).find(|&tick| {
        let sample = ClassifiedSample {
            workers: (0..workers + 100).map(worker).collect(),
            stalls: stalls(tick).into_iter().map(stall).collect(),
            ..ClassifiedSample::empty(start + TICK * tick, TICK)
        };
        rule.record(&sample);
        !rule.judge(&sample, false).is_empty()
    })
}

#[test]
fn one_long_block_is_a_finding_however_many_workers_there_are() {
    assert_eq!(first_finding(64, |tick| vec![tick]), Some(5));
}

#[test]
fn short_blocks_are_a_finding_once_they_add_up() {
    assert_eq!(first_finding(4, |_| vec![0; 4]), Some(7));
    assert_eq!(first_finding(4, |tick| vec![0; usize::from(tick % 3 == 0)]), Some(72));
}

#[test]
fn a_hiccup_or_a_small_share_is_no_finding() {
    assert_eq!(first_finding(16, |tick| vec![tick; if tick < 4 { 16 } else { 0 }]), None);
    assert_eq!(first_finding(4, |tick| vec![0; usize::from(tick % 10 == 0)]), None);
    assert_eq!(first_finding(64, |_| vec![0; 2]), None);
}
