//! A note: workers run, but not for requests. A loop that yields without ever waiting starves
//! nobody, and still burns a core. So does background work that is meant to.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{ClassifiedSample, Stack};
use starvelab_inspect::wording::{count, time};
use starvelab_inspect::{Frame, Note, WorkerState};

use super::thresholds::{BUSY_WINDOW, BUSY_WORKERS, MIN_CORES, SERVER_TIME_PER_REQUEST};
use super::traffic::Traffic;
use crate::samples::ThreadId;

#[derive(Default)]
pub(super) struct BusyOutside {
    /// For recent samples: the time that workers ran outside requests, and the process's CPU time.
    samples: VecDeque<(Instant, Duration, Duration)>,
    /// As given to the last judgement.
    sleeps: Vec<(ThreadId, u64)>,
    /// The names of tracked futures, which show as routes and are no requests.
    pub tracked: Vec<&'static str>,
    pub is_noted: bool,
    /// How often a worker was found at each line, while the note lasts.
    lines: HashMap<String, usize>,
}

impl BusyOutside {
    pub fn record(&mut self, sample: &ClassifiedSample) {
        let running = sample.workers.iter().filter(|worker| worker.state == WorkerState::Running);
        if let outside @ 1.. =
            running.filter(|worker| self.is_outside(worker.route.as_deref())).count()
        {
            let cpu = sample.interval.mul_f64(sample.cores_used);
            self.samples.push_back((sample.at, sample.interval * outside as u32, cpu));
        }
        let old = self.samples.partition_point(|(at, ..)| sample.at - *at >= BUSY_WINDOW);
        self.samples.drain(..old);
    }

    pub fn is_outside(&self, route: Option<&str>) -> bool {
        route.is_none_or(|route| self.tracked.contains(&route))
    }

    pub fn add_stack(&mut self, stack: &Stack) {
        if let Some(line) = stack.innermost_own_frame().and_then(Frame::location) {
            *self.lines.entry(line).or_default() += 1;
        }
    }

    /// `traffic` is `None` without the layer. Then `sleeps` must say how often each running worker
    /// has gone to sleep so far. With `is_explained`, something else says why workers run.
    pub fn judge(
        &mut self,
        traffic: Option<&Traffic>,
        sleeps: Vec<(ThreadId, u64)>,
        is_explained: bool,
    ) -> Option<Note> {
        let one_never_slept = sleeps.iter().any(|worker| self.sleeps.contains(worker));
        self.sleeps = sleeps;
        let ran: Duration = self.samples.iter().map(|(_, ran, _)| *ran).sum();
        let cpu: Duration = self.samples.iter().map(|(.., cpu)| *cpu).sum();
        let (workers, cores) =
            (ran.div_duration_f64(BUSY_WINDOW), cpu.div_duration_f64(BUSY_WINDOW));
        let requests = traffic.map(|traffic| (traffic.in_flight(), traffic.ended()));
        let serves = match requests {
            Some((_, ended)) => ran.min(cpu) < SERVER_TIME_PER_REQUEST.mul_f64(ended as f64),
            None => !one_never_slept,
        };
        if is_explained || serves || workers < BUSY_WORKERS || cores < MIN_CORES {
            (self.is_noted, self.lines) = Default::default();
            return None;
        }
        self.is_noted = true;
        let busy = match requests {
            Some((0, 0)) => "Workers are busy with no request in progress",
            Some(_) => "Workers are busy outside any request",
            None => "A worker never waits, though without the layer that may be for requests",
        };
        let seen: usize = self.lines.values().sum();
        let place = match self.lines.iter().max_by_key(|(line, times)| (**times, *line)) {
            Some((line, times)) => format!(" {times} of {} were at {line}.", count(seen, "stack")),
            None => String::new(),
        };
        let summary = format!(
            "{busy}: on average {workers:.1} workers ran during the last {}, and the process used {:.0}% of one core.{place} Unless that is meant, look for a loop that yields but never waits, such as one that keeps reading at the end of a stream.",
            time(BUSY_WINDOW),
            cores * 100.0,
        );
        Some(Note::new("busy-outside-requests", summary))
    }
}

#[cfg(test)]
mod tests {
    use starvelab_inspect::WorkerSample;

    use super::super::traffic::RouteLoad;
    use super::*;

    /// The rule after 2 s in which one worker always ran, for `route`.
    fn after_running(route: Option<&str>, start: Instant) -> BusyOutside {
        let (mut rule, tick) = (BusyOutside::default(), BUSY_WINDOW / 100);
        rule.judge(None, vec![(7, 40)], false);
        for index in 0..100 {
            let mut sample = ClassifiedSample::empty(start + tick * index, tick);
            sample.workers.push(WorkerSample::new(0, "tokio", WorkerState::Running));
            (sample.workers[0].route, sample.cores_used) = (route.map(str::to_owned), 0.7);
            rule.record(&sample);
        }
        rule
    }

    #[test]
    fn running_is_noted_only_if_requests_do_not_account_for_it() {
        let note = |route, ended| {
            let (mut traffic, start) = (Traffic::default(), Instant::now());
            for ended in [0, ended] {
                traffic.record(vec![RouteLoad { ended, ..RouteLoad::default() }], start);
            }
            after_running(route, start).judge(Some(&traffic), Vec::new(), false)
        };
        assert!(note(None, 0).unwrap().summary.contains("no request in progress"));
        assert!(note(None, 20).unwrap().summary.contains("70% of one core"), "health checks");
        assert_eq!(note(None, 5000), None);
        assert_eq!(note(Some("/hash"), 0), None);
    }

    #[test]
    fn without_the_layer_workers_that_often_wait_are_taken_to_serve() {
        let start = Instant::now();
        let note = |sleeps| after_running(None, start).judge(None, vec![(7, sleeps)], false);
        assert!(note(40).is_some());
        assert_eq!(note(90), None);
    }
}
