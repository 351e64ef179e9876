//! The rules, on samples that were recorded from real processes and are replayed on made-up time.

use std::sync::Arc;

use super::*;
use crate::diagnosis::{Finding, Kind, Wait};
use crate::sample::{Poll, ThreadSample, ThreadState};
use crate::stack::{Role, Stack};

const TICK: Duration = Duration::from_millis(20);

/// Tokio 1.20 with LTO: one of three workers sleeps, beside `spawn_blocking` and `block_in_place`.
const ONE_BLOCKED: &str = include_str!("one-blocked.json");
/// Tokio 1.55: one of four workers sleeps while it holds a lock, and the others wait for that.
const CONVOY: &str = include_str!("convoy.json");

/// The findings after `ticks` samples of the recorded threads, each as `change` leaves it.
fn replay(recorded: &str, ticks: u32, change: impl Fn(u32, &mut Sample)) -> Vec<Finding> {
    judge(recorded, ticks, change).findings.diagnosis().findings.clone()
}

fn judge(recorded: &str, ticks: u32, change: impl Fn(u32, &mut Sample)) -> Judge {
    let threads: Vec<ThreadSample> = serde_json::from_str(recorded).unwrap();
    let mut judge = Judge::new(Instant::now(), None);
    for tick in 0..ticks {
        let mut sample = Sample { at: TICK * tick, threads: threads.clone(), ..Sample::default() };
        change(tick, &mut sample);
        judge.add(&sample);
    }
    judge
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
    assert_eq!(replay(ONE_BLOCKED, 50, |_, sample| sample.stopped = true), [], "frozen");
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
fn short_waits_for_a_lock_count_if_its_holder_gets_a_core_or_they_never_end() {
    // The waiters are awake in `awake` of each ten samples.
    let findings = |share, awake| {
        replay(CONVOY, 200, |tick, sample| {
            run_sleeper(sample, share, None);
            for thread in waiting_on(sample, Wait::Lock) {
                thread.times.turns += u64::from(tick);
                if tick % 10 < awake {
                    (thread.state, thread.asleep) = (ThreadState::Running, None);
                }
            }
        })
    };
    assert_eq!(findings(0.3, 6), []);
    assert_eq!(findings(1.0, 6)[0].waits_on, Some(Wait::Lock));
    assert_eq!(findings(0.3, 1)[0].waits_on, Some(Wait::Lock));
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
    assert_eq!(kinds(60, |tick| ((tick / 3).into(), true)), [Kind::WorkerBusy], "polls of 60 ms");
}

#[test]
fn a_task_that_may_yield_is_only_a_note_until_connections_wait_for_it() {
    let diagnosis = |waiting| {
        let judge = judge(CONVOY, 100, |_, sample| {
            run_sleeper(sample, 1.0, Some((1, false)));
            sample.threads.retain(ThreadSample::is_running);
            sample.accept_queue = Some(waiting);
        });
        judge.findings.diagnosis()
    };
    assert_eq!(diagnosis(0).findings, []);
    assert_eq!(diagnosis(0).notes[0].kind, "long-computation");
    assert_eq!(diagnosis(3).findings[0].kind, Kind::WorkerBusy);
}

#[test]
fn workers_are_lost_only_after_a_second_without_any() {
    let is_lost = |missing: std::ops::Range<u32>| {
        let hide = |tick, sample: &mut Sample| sample.threads.retain(|_| !missing.contains(&tick));
        judge(CONVOY, 100, hide).lost_workers
    };
    assert!(is_lost(20..100));
    assert!(!is_lost(90..100));
    assert!(!is_lost(20..99), "they came back");
    assert!(!is_lost(0..100), "there never were any");
}

#[test]
fn a_blocked_main_task_is_blamed_only_for_a_queue_that_never_shrinks() {
    let findings = |waiting: fn(u32) -> u32| {
        replay(ONE_BLOCKED, 50, |tick, sample| {
            let main = waiting_on(sample, Wait::Sleep).next().unwrap();
            let stack = &mut main.asleep.as_mut().unwrap().stack;
            let frames = stack.frames.clone();
            *stack = Arc::new(Stack { role: Role::MainTask, current_thread: false, frames });
            main.role = Some(Role::MainTask);
            sample.accept_queue = Some(waiting(tick));
        })
    };
    assert!(findings(|tick| 1 + tick / 10)[0].summary.contains("the main task is blocked"));
    assert_eq!(findings(|_| 0), []);
    assert_eq!(findings(|tick| 1 + tick % 10), []);
}

#[test]
fn each_runtime_is_counted_alone_and_an_idle_main_thread_not_at_all() {
    let recorded: Vec<ThreadSample> = serde_json::from_str(ONE_BLOCKED).unwrap();
    let parked = recorded.iter().find(|thread| thread.role == Some(Role::Scheduling)).unwrap();
    let judge = |main_runs: bool| {
        judge(CONVOY, 10, |tick, sample| {
            let other = |id, name: &str| ThreadSample { id, name: name.into(), ..parked.clone() };
            let mut main = ThreadSample { current_thread: true, ..other(1, "shop") };
            main.times.turns += u64::from(tick) * u64::from(main_runs);
            sample.threads.extend([main, other(2, "jobs"), other(3, "jobs")]);
            sample.main_thread = 1;
        })
    };
    assert_eq!((judge(false).workers.len(), judge(true).workers.len()), (6, 7));
    assert!(judge(true).findings.diagnosis().findings[0].summary.starts_with("3 of 4 workers"));
}

#[test]
fn runtimes_with_one_name_are_told_apart_by_what_their_threads_share() {
    let first_words = |marks: [&[u64]; 4]| {
        let findings = replay(CONVOY, 10, |_, sample| {
            let threads = sample.threads.iter_mut().filter(|thread| thread.is_worker());
            threads.zip(marks).for_each(|(thread, marks)| thread.runtime_marks = marks.into());
        });
        let holder = findings.into_iter().find(|found| found.waits_on == Some(Wait::Sleep));
        holder.unwrap().summary[..6].to_owned()
    };
    assert_eq!(first_words([&[1, 7], &[1], &[2], &[2, 9]]), "1 of 2");
    assert_eq!(first_words([&[1], &[1], &[1], &[]]), "1 of 4", "one has not slept yet");
}

#[test]
fn blocked_time_is_not_inflated_by_a_long_pause_before_a_block() {
    // A block of 200 ms that began halfway through a pause of 60 ms.
    let judge = judge(ONE_BLOCKED, 11, |tick, sample| {
        sample.at += TICK * 2 * tick.min(1);
        if tick == 0 || tick == 10 {
            run_sleeper(sample, 0.0, None);
        }
    });
    assert_eq!(judge.blocked_time.as_millis(), 200);
}

#[test]
fn a_merged_function_is_not_named_as_if_certain() {
    let merged =
        ONE_BLOCKED.replace(r#""own":true"#, r#""own":true,"merged_with":["shop::twin_b"]"#);
    assert!(replay(&merged, 10, |_, _| {})[0].summary.contains("main.rs:4, or in shop::twin_b"));
}
