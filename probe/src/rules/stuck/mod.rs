//! `requests-stuck` and `tasks-stuck`: futures that wait and get nowhere, while no other finding
//! explains that.

mod history;
mod patience;
mod report;
mod requests;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use starvelab_inspect::ThreadState;
use starvelab_inspect::steps::{Detection, RateLimit, ThreadSample};

use super::inputs::Inputs;
use crate::awaits::in_turns;
use crate::requests::Routes;
use crate::samples::RouteId;
use patience::Moment;
pub(crate) use report::waiting_for;
use requests::StuckRequests;
use tasks::StuckTasks;

/// Traces are paid for from a budget, which grows by this much with each run of the rule. A burst
/// of new connections is soon traced, and in the long run there are some 50 traces a second.
const TRACES_EARNED: usize = 10;
const MAX_TRACES_SAVED: usize = 2000;
const MAX_TRACES_AT_ONCE: usize = 128;

pub(super) struct Stuck {
    routes: &'static Routes,
    long_lived: Vec<String>,
    requests: HashMap<RouteId, StuckRequests>,
    tasks: StuckTasks,
    other_fault_ended: Instant,
    traces_saved: usize,
    offloads: usize,
    scan_limit: RateLimit,
}

impl Stuck {
    pub fn new(routes: &'static Routes, long_lived: Vec<String>) -> Self {
        Self {
            routes,
            long_lived,
            requests: HashMap::new(),
            tasks: StuckTasks::default(),
            other_fault_ended: Instant::now(),
            traces_saved: MAX_TRACES_SAVED,
            offloads: 0,
            scan_limit: RateLimit::default(),
        }
    }

    pub fn judge(&mut self, inputs: &mut Inputs, no_other_fault: bool) -> Vec<Detection> {
        let (now, tracer) = (inputs.sample.at, &self.routes.tracer);
        if !no_other_fault {
            self.other_fault_ended = now;
        }
        tracer.set_healthy(no_other_fault && inputs.sample.stalls.iter().all(|it| it.may_yield));
        let moment = Moment {
            now,
            other_fault_ended: self.other_fault_ended,
            has_stacks: tracer.has_stacks(),
        };

        self.tasks.review(now);
        let (mut detections, mut untraced) = (Vec::new(), Vec::new());
        let watched = self.routes.with_tracked();
        for stats in watched.filter(|stats| !self.long_lived.contains(&stats.template)) {
            let judged = if stats.is_tracked {
                self.tasks.judge(stats, moment)
            } else {
                let on_threads = |count_offloads: bool| {
                    let on_route = inputs.current_work.iter();
                    let on_route = on_route.filter(|work| work.route == Some(stats.route)).count();
                    if !count_offloads {
                        return on_route;
                    }
                    self.scan_limit.run(Duration::from_millis(500), 100, || {
                        self.offloads = (inputs.scan)().iter().filter(|it| is_at_work(it)).count();
                    });
                    on_route.max(self.offloads)
                };
                self.requests.entry(stats.route).or_default().judge(stats, moment, on_threads)
            };
            detections.extend(judged.detections);
            untraced.extend(Some(judged.untraced).filter(|waiters| !waiters.is_empty()));
        }

        self.traces_saved = MAX_TRACES_SAVED.min(self.traces_saved + TRACES_EARNED);
        if tracer.may_trace() {
            let woken = in_turns(&untraced).filter(|waiter| waiter.trace(tracer));
            self.traces_saved -= woken.take(self.traces_saved.min(MAX_TRACES_AT_ONCE)).count();
        }
        detections
    }
}

impl Drop for Stuck {
    /// The sampler has ended, and nobody would name another trace.
    fn drop(&mut self) {
        self.routes.tracer.set_healthy(false);
    }
}

fn is_at_work(thread: &ThreadSample) -> bool {
    thread.state == ThreadState::Running || thread.offloaded().is_some()
}
