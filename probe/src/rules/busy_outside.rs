//! A note: workers run, but not for requests. A loop that yields without ever waiting starves
//! nobody, and still burns a core. So does background work that is meant to.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{ClassifiedSample, Stack};
use starvelab_inspect::wording::{count, time};
use starvelab_inspect::{Frame, Note, WorkerState};

use super::thresholds::{BUSY_WINDOW, BUSY_WORKERS, MIN_CORES, SERVER_TIME_PER_REQUEST};
use super::traffic::Traffic;

#[derive(Default)]
pub(super) struct BusyOutside {
    /// For recent samples: the time that workers ran outside requests, and the process's CPU time.
    samples: VecDeque<(Instant, Duration, Duration)>,
    pub is_noted: bool,
    /// How often a worker was found at each line, while the note lasts.
    lines: HashMap<String, usize>,
}

impl BusyOutside {
    pub fn record(&mut self, sample: &ClassifiedSample) {
        let running = sample.workers.iter().filter(|worker| worker.state == WorkerState::Running);
        if let outside @ 1.. = running.filter(|worker| worker.route.is_none()).count() {
            let cpu = sample.interval.mul_f64(sample.cores_used);
            self.samples.push_back((sample.at, sample.interval * outside as u32, cpu));
        }
        let old = self.samples.partition_point(|(at, ..)| sample.at - *at >= BUSY_WINDOW);
        self.samples.drain(..old);
    }

    pub fn add_stack(&mut self, stack: &Stack) {
        if let Some(line) = stack.innermost_own_frame().and_then(Frame::location) {
            *self.lines.entry(line).or_default() += 1;
        }
    }

    /// `traffic` is `None` without the layer. With `is_explained`, a finding says why workers run.
    pub fn judge(&mut self, traffic: Option<&Traffic>, is_explained: bool) -> Option<Note> {
        let ran: Duration = self.samples.iter().map(|(_, ran, _)| *ran).sum();
        let cpu: Duration = self.samples.iter().map(|(.., cpu)| *cpu).sum();
        let (workers, cores) =
            (ran.div_duration_f64(BUSY_WINDOW), cpu.div_duration_f64(BUSY_WINDOW));
        let requests = traffic.map(|traffic| (traffic.in_flight(), traffic.ended()));
        let for_requests =
            SERVER_TIME_PER_REQUEST.mul_f64(requests.map_or(0, |(_, ended)| ended) as f64);
        if is_explained
            || workers < BUSY_WORKERS
            || cores < MIN_CORES
            || ran.min(cpu) < for_requests
        {
            (self.is_noted, self.lines) = Default::default();
            return None;
        }
        self.is_noted = true;
        let busy = match requests {
            Some((0, 0)) => "Workers are busy with no request in progress",
            Some(_) => "Workers are busy outside any request",
            None => "Workers are busy, and without the layer it is not known whether for requests",
        };
        let seen: usize = self.lines.values().sum();
        let place = match self.lines.iter().max_by_key(|(line, times)| (**times, *line)) {
            Some((line, times)) => format!(" {times} of {} were at {line}.", count(seen, "stack")),
            None => String::new(),
        };
        let summary = format!(
            "{busy}: on average {workers:.1} ran during the last {}, and the process used {:.0}% of one core.{place} Unless that is meant, look for a loop that yields but never waits, such as one that keeps reading at the end of a stream.",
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

    /// After 2 s in which one worker always ran, for `route`, and so many requests `ended`.
    fn note(route: Option<&str>, ended: u64) -> Option<Note> {
        let (mut rule, mut traffic, start) =
            (BusyOutside::default(), Traffic::default(), Instant::now());
        let tick = BUSY_WINDOW / 100;
        for index in 0..100 {
            let mut sample = ClassifiedSample::empty(start + tick * index, tick);
            sample.workers.push(WorkerSample::new(0, "tokio", WorkerState::Running));
            (sample.workers[0].route, sample.cores_used) = (route.map(str::to_owned), 0.7);
            rule.record(&sample);
        }
        for ended in [0, ended] {
            traffic.record(vec![RouteLoad { ended, ..RouteLoad::default() }], start);
        }
        rule.judge(Some(&traffic), false)
    }

    #[test]
    fn running_is_noted_only_if_requests_do_not_account_for_it() {
        assert!(note(None, 0).unwrap().summary.contains("no request in progress"));
        assert!(note(None, 20).unwrap().summary.contains("70% of one core"), "health checks");
        assert_eq!(note(None, 5000), None);
        assert_eq!(note(Some("/hash"), 0), None);
    }
}
