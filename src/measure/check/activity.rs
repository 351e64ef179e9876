//! What the server's threads did in one step, above all while the bystander was stalled.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::measure::process::{CpuSample, Recording, ThreadTimes, WaitSample};

/// A server is held up by CPU if it wants a core for this share of the time. One core may be all
/// that it can use, as with an event loop or an interpreter lock.
const BUSY_SHARE: f64 = 0.7;
/// A request that computes for less is doing a framework's ordinary work.
const CHEAP_REQUEST_SECONDS: f64 = 0.003;
/// A stall with less computing in it may be a garbage collection.
const BRIEF_STALL_SECONDS: f64 = 0.1;

const ALWAYS: &[Range<f64>] = std::slice::from_ref(&(0.0..f64::MAX));

/// In cores, so 1 is one thread for all of the time.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuUse {
    pub running: f64,
    pub waiting_for_core: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// The share of the step in which some thread wanted a core.
    pub busy_share: f64,
    pub stalled_share: f64,
    /// Over the whole step, in cores.
    pub waiting_for_core: f64,
    pub in_stalls: CpuUse,
    pub cpu_seconds_a_request: f64,
    /// Threads that were asleep on a timer, a socket, a file or a child during the stalls, beyond
    /// those that are at rest.
    pub in_blocking_calls: f64,
    /// `None` where the server's sockets were not seen during a stall.
    pub requests_waited: Option<Waited>,
    /// How often each thread was put on a core.
    pub wake_ups: Vec<u64>,
}

/// Where requests were for most of the stalls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Waited {
    ToBeRead,
    ToBeAccepted,
    InsideTheServer,
}

impl CpuUse {
    /// Over the times between two samples whose middle is in one of `times`. `None` if there are none.
    fn of(recording: &Recording, times: &[Range<f64>]) -> Option<Self> {
        let within =
            |[a, b]: &&[CpuSample; 2]| times.iter().any(|time| time.contains(&a.at.midpoint(b.at)));
        let pairs: Vec<_> = recording.cpu.array_windows().filter(within).collect();
        let rise = |total: fn(&CpuSample) -> f64| {
            pairs.iter().map(|[a, b]| total(b) - total(a)).sum::<f64>()
        };
        let seconds = Some(rise(|sample| sample.at)).filter(|seconds| *seconds > 0.0)?;
        Some(Self {
            running: rise(|sample| sample.running) / seconds,
            waiting_for_core: rise(|sample| sample.waiting_for_core) / seconds,
        })
    }

    fn beyond(self, other: Self) -> Self {
        Self {
            running: f64::max(0.0, self.running - other.running),
            waiting_for_core: f64::max(0.0, self.waiting_for_core - other.waiting_for_core),
        }
    }

    pub fn wanted(self) -> f64 {
        self.running + self.waiting_for_core
    }
}

impl Activity {
    /// `None` if no sample fell into a stall.
    pub fn of(
        step: &Recording,
        at_rest: &Recording,
        stalls: &[Range<f64>],
        cpu_seconds_a_request: f64,
    ) -> Option<Self> {
        // Only a server that is busy by itself has CPU use that must not be put on the load.
        let background =
            Some(CpuUse::of(at_rest, ALWAYS)?).filter(|cpu| cpu.wanted() >= BUSY_SHARE);
        let added_cpu =
            |times| Some(CpuUse::of(step, times)?.beyond(background.unwrap_or_default()));
        let seconds = step.cpu.last()?.at;
        let stalled: f64 =
            stalls.iter().map(|stall| stall.end.min(seconds) - stall.start.min(seconds)).sum();
        let waits = waits_of(step, stalls);
        let usual = blocking_calls(&waits_of(at_rest, ALWAYS));
        let added =
            |(call, threads): (&str, f64)| f64::max(0.0, threads - usual.get(call).unwrap_or(&0.0));
        Some(Self {
            busy_share: cores_used(step, at_rest)?.max(any_wants_a_core(&step.threads, seconds)),
            stalled_share: stalled / seconds,
            waiting_for_core: added_cpu(ALWAYS)?.waiting_for_core,
            in_stalls: added_cpu(stalls)?,
            cpu_seconds_a_request,
            in_blocking_calls: blocking_calls(&waits).into_iter().map(added).sum(),
            requests_waited: where_requests_waited(&waits),
            wake_ups: step.threads.iter().map(|thread| thread.wake_ups).collect(),
        })
    }

    pub fn is_cheap(&self) -> bool {
        self.cpu_seconds_a_request < CHEAP_REQUEST_SECONDS
    }

    pub fn is_saturated(&self) -> bool {
        self.busy_share >= BUSY_SHARE
    }

    pub fn is_held_up_by_cpu(&self) -> bool {
        let wanted = self.in_stalls.wanted();
        wanted >= BUSY_SHARE
            && self.busy_share >= BUSY_SHARE * self.stalled_share
            && self.in_blocking_calls < wanted
    }

    /// Whether stalls of this mean length come from the server's CPU, and not from anything that
    /// is special about the route: any server has a top rate, collects garbage, and may have to
    /// share its cores.
    pub fn is_ordinary_lack_of_cpu(&self, mean_stall: f64) -> bool {
        let computes_briefly = self.in_stalls.running * mean_stall < BRIEF_STALL_SECONDS;
        let is_ordinary_work = self.is_cheap() && (self.is_saturated() || computes_briefly);
        // Brief stalls fall between the samples, so these are compared over the whole step.
        let waited_as_long =
            self.waiting_for_core >= self.stalled_share && mean_stall < BRIEF_STALL_SECONDS;
        let was_asleep =
            self.in_stalls.wanted() < BUSY_SHARE / 2.0 || self.in_blocking_calls >= 0.5;
        (self.is_held_up_by_cpu() && is_ordinary_work) || (waited_as_long && !was_asleep)
    }
}

/// On a crowded machine, the short waits of many sleepy threads add up to a whole core. So this
/// takes the chance that any of them wants one, and not their sum.
fn any_wants_a_core(threads: &[ThreadTimes], seconds: f64) -> f64 {
    let asleep = |thread: &ThreadTimes| {
        f64::max(0.0, 1.0 - (thread.running + thread.waiting_for_core) / seconds)
    };
    1.0 - threads.iter().map(asleep).product::<f64>()
}

/// The cores that a step used, beyond those at rest.
pub fn cores_used(step: &Recording, at_rest: &Recording) -> Option<f64> {
    Some(CpuUse::of(step, ALWAYS)?.beyond(CpuUse::of(at_rest, ALWAYS)?).running)
}

fn waits_of<'a>(recording: &'a Recording, times: &[Range<f64>]) -> Vec<&'a WaitSample> {
    recording
        .waits
        .iter()
        .filter(|sample| times.iter().any(|time| time.contains(&sample.at)))
        .collect()
}

/// The mean number of threads in each kind of sleep that cannot be a wait for work. Idle threads
/// sleep in epoll or on a futex, and so a thread that waits for a lock is not counted either.
fn blocking_calls<'a>(waits: &[&'a WaitSample]) -> BTreeMap<&'a str, f64> {
    let mut means = BTreeMap::new();
    for (function, threads) in waits.iter().flat_map(|waits| &waits.sleepers) {
        if !["futex", "epoll", "ep_poll", "io_cqring"].iter().any(|idle| function.contains(idle)) {
            *means.entry(function.as_str()).or_default() += *threads as f64 / waits.len() as f64;
        }
    }
    means
}

fn where_requests_waited(waits: &[&WaitSample]) -> Option<Waited> {
    let queues: Vec<_> = waits.iter().filter_map(|waits| waits.queues).collect();
    let mostly = |count: usize| 2 * count >= queues.len();
    if queues.is_empty() {
        None
    } else if mostly(queues.iter().filter(|queues| queues.not_read > 0).count()) {
        Some(Waited::ToBeRead)
    } else if mostly(queues.iter().filter(|queues| queues.not_accepted > 0).count()) {
        Some(Waited::ToBeAccepted)
    } else {
        Some(Waited::InsideTheServer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::process::Queues;

    /// One second, in which `cores` are in use and one thread sleeps in each of `sleepers`.
    fn recording(cores: f64, sleepers: &[&str]) -> Recording {
        let waits = WaitSample {
            at: 0.5,
            sleepers: sleepers.iter().map(|name| (name.to_string(), 1)).collect(),
            queues: Some(Queues { not_accepted: 3, not_read: 0 }),
        };
        let cpu = [0.0, 1.0].map(|at| CpuSample { at, running: cores * at, waiting_for_core: 0.0 });
        Recording { cpu: cpu.into(), waits: vec![waits], threads: Vec::new() }
    }

    fn activity(step: Recording, at_rest: Recording, served: usize) -> Activity {
        Activity::of(&step, &at_rest, ALWAYS, 1.0 / served as f64).unwrap()
    }

    #[test]
    fn a_stall_that_no_sample_saw_is_not_taken_for_sleep() {
        let idle = recording(0.0, &[]);
        assert!(Activity::of(&idle, &idle, &[0.1..0.2, 0.8..0.9], 0.1).is_none());
    }

    #[test]
    fn what_the_server_also_does_at_rest_is_not_put_on_the_load() {
        let at_rest = recording(1.0, &["do_epoll_wait", "pipe_read"]);
        let step = recording(1.1, &["futex_wait", "pipe_read", "hrtimer_nanosleep"]);
        let activity = activity(step, at_rest, 10);
        assert!(
            activity.in_stalls.wanted() < 0.2 && (activity.in_blocking_calls - 1.0).abs() < 0.1
        );
        assert_eq!(activity.requests_waited, Some(Waited::ToBeAccepted));
    }

    #[test]
    fn a_full_core_is_ordinary_only_if_each_request_is_cheap() {
        let full = |served| activity(recording(1.0, &[]), recording(0.0, &[]), served);
        assert!(full(2000).is_ordinary_lack_of_cpu(1.0));
        assert!(!full(20).is_ordinary_lack_of_cpu(1.0));
    }

    #[test]
    fn sleepy_threads_on_a_crowded_machine_are_not_held_up_by_cpu() {
        let with = |threads, wanted| {
            let mut step = recording(0.1, &[]);
            step.cpu[1].waiting_for_core = 0.9;
            step.threads =
                vec![ThreadTimes { waiting_for_core: wanted, ..ThreadTimes::default() }; threads];
            activity(step, recording(0.0, &[]), 100).is_held_up_by_cpu()
        };
        assert!(with(1, 0.9) && !with(6, 0.15));
    }

    #[test]
    fn brief_stalls_on_a_crowded_machine_are_ordinary_unless_a_thread_slept() {
        let in_stalls = CpuUse { running: 0.1, waiting_for_core: 0.4 };
        let crowded = Activity {
            in_stalls,
            waiting_for_core: 0.3,
            stalled_share: 0.1,
            ..Activity::default()
        };
        assert!(crowded.is_ordinary_lack_of_cpu(0.05) && !crowded.is_ordinary_lack_of_cpu(0.3));
        assert!(!Activity { in_blocking_calls: 1.0, ..crowded }.is_ordinary_lack_of_cpu(0.05));
    }

    #[test]
    fn among_cheap_requests_a_long_computation_is_not_ordinary_and_a_short_one_is() {
        let mut activity = activity(recording(0.3, &[]), recording(0.0, &[]), 2000);
        (activity.in_stalls.running, activity.stalled_share) = (1.0, 0.1);
        assert!(activity.is_ordinary_lack_of_cpu(0.05));
        assert!(!activity.is_ordinary_lack_of_cpu(0.3));
    }
}
