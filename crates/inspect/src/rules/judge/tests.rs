//! The rules, on samples that were recorded from real processes and are replayed on made-up time.

use super::*;
use crate::diagnosis::{Finding, Kind, Wait};
use crate::sample::{Poll, ThreadSample, ThreadState};

const TICK: Duration = Duration::from_millis(20);

/// Tokio 1.20 with LTO: one of three workers sleeps, beside `spawn_blocking` and `block_in_place`.
const ONE_BLOCKED: &str = include_str!("one-blocked.json");
/// Tokio 1.55: one of four workers sleeps while it holds a lock, and the others wait for that.
const CONVOY: &str = include_str!("convoy.json");

/// The findings after `ticks` samples of the recorded threads, each as `change` leaves it.
fn replay(recorded: &str, ticks: u32, change: impl Fn(u32, &mut Sample)) -> Vec<Finding> {
    let threads: Vec<ThreadSample> = serde_json::from_str(recorded).unwrap();
    let mut judge = Judge::new(Instant::now(), None);
    for tick in 0..ticks {
        let mut sample = Sample { at: TICK * tick, threads: threads.clone(), ..Sample::default() };
        change(tick, &mut sample);
        judge.add(&sample);
    }
    judge.findings.diagnosis().findings.clone()
}

fn waiting_on(sample: &mut Sample, wait: Wait) -> impl Iterator<Item = &mut ThreadSample> {
    let workers = sample.threads.iter_mut().filter(|thread| thread.is_worker());
    workers.filter(move |thread| thread.asleep.as_ref().is_some_and(|asleep| asleep.wait == wait))
}

/// Makes the sleeping worker run instead, getting `share` of a core.
fn run_sleeper(sample: &mut Sample, share: f64, poll: Option<(u64, bool)>) {
    let at = sample.at;
    let thread = waiting_on(sample, Wait::Sleep).next().unwrap();
    let stack = thread.asleep.take().map(|asleep| asleep.stack);
    thread.state = ThreadState::Running;
    (thread.times.cpu, thread.times.core_wait) = (at.mul_f64(share), Some(at.mul_f64(1.0 - share)));
    thread.poll = poll.map(|(id, exact)| Poll { id, exact, stack });
}

#[test]
fn one_long_block_is_found_and_the_offloaded_threads_are_not() {
    assert_eq!(replay(ONE_BLOCKED, 5, |_, _| {}), []);
    let summaries: Vec<_> =
        replay(ONE_BLOCKED, 6, |_, _| {}).into_iter().map(|found| found.summary).collect();
    assert_eq!(summaries, ["1 of 3 workers is blocked by a sleep at src/main.rs:4"]);
}

#[test]
fn short_blocks_take_longer_to_be_found() {
    let wakes_often = |tick, sample: &mut Sample| {
        waiting_on(sample, Wait::Sleep).for_each(|thread| thread.times.turns += u64::from(tick));
    };
    assert_eq!(replay(ONE_BLOCKED, 8, wakes_often), []);
    assert!(replay(ONE_BLOCKED, 20, wakes_often)[0].evidence[0].contains("they add up"));
}

#[test]
fn a_stopped_worker_or_one_that_may_be_in_block_in_place_is_not_blamed() {
    let stopped = |_, sample: &mut Sample| {
        sample.threads.iter_mut().for_each(|thread| thread.state = ThreadState::Stopped);
    };
    assert_eq!(replay(ONE_BLOCKED, 50, stopped), []);
    let hidden = |_, sample: &mut Sample| sample.hides_block_in_place = true;
    assert_eq!(replay(ONE_BLOCKED, 50, hidden), []);
    assert_eq!(replay(CONVOY, 50, hidden).len(), 2);
}

#[test]
fn a_locks_waiters_are_told_from_its_holder() {
    let findings = replay(CONVOY, 10, |_, _| {});
    let found: Vec<_> = findings.iter().map(|found| (found.waits_on, found.threads)).collect();
    assert_eq!(found, [(Some(Wait::Lock), 3), (Some(Wait::Sleep), 1)]);
    assert_ne!(findings[0].line, findings[1].line);
}

#[test]
fn short_waits_for_a_lock_count_only_if_its_holder_gets_a_core() {
    let findings = |share| {
        replay(CONVOY, 50, |tick, sample| {
            run_sleeper(sample, share, None);
            waiting_on(sample, Wait::Lock).for_each(|thread| thread.times.turns += u64::from(tick));
        })
    };
    assert_eq!(findings(0.3), []);
    assert_eq!(findings(1.0)[0].waits_on, Some(Wait::Lock));
}

#[test]
fn a_running_worker_is_busy_only_while_it_stays_in_one_poll() {
    let kinds = |ticks, poll: fn(u32) -> (u64, bool)| {
        let findings =
            replay(ONE_BLOCKED, ticks, |tick, sample| run_sleeper(sample, 1.0, Some(poll(tick))));
        findings.into_iter().map(|found| found.kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds(10, |_| (1, true)), [Kind::WorkerBusy]);
    assert_eq!(kinds(100, |tick| (tick.into(), true)), []);
    assert_eq!(kinds(10, |_| (1, false)), [], "it may have yielded");
    assert_eq!(kinds(30, |_| (1, false)), [Kind::WorkerBusy]);
}

#[test]
fn a_merged_function_is_not_named_as_if_certain() {
    let merged =
        ONE_BLOCKED.replace(r#""own":true"#, r#""own":true,"merged_with":["shop::twin_b"]"#);
    assert!(replay(&merged, 10, |_, _| {})[0].summary.contains("main.rs:4, or in shop::twin_b"));
}
