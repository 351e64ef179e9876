//! Turns samples into findings and notes, with the rules of `starvelab-inspect` and more that need
//! the probe's own inputs. Each of those has its own file.

mod blocking_pool;
mod busy_outside;
mod counters;
mod inputs;
mod live_tasks;
mod saturated;
mod stuck;
#[cfg(feature = "metrics")]
mod task_metrics;
mod thresholds;
mod traffic;

use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{
    Detection, Findings, Process, QuotaReader, Stack, Stalls, Throttled, long_computation,
};
use starvelab_inspect::{Diagnosis, Frame, Kind, Note};

use crate::requests::Routes;
pub(crate) use counters::{add_unseen_workers, check_against_counters};
pub(crate) use inputs::Inputs;
pub(crate) use stuck::waiting_for;

/// How often the text and figures of current findings are brought up to date.
const REFRESH: Duration = Duration::from_millis(100);
/// How often the rules that read counters, and not threads, run.
const SLOW_RULES: Duration = Duration::from_millis(200);

pub(crate) struct Rules {
    routes: &'static Routes,
    stalls: Stalls,
    blocking_pool: blocking_pool::BlockingPool,
    saturated: saturated::Saturated,
    throttled: Throttled,
    quota: QuotaReader,
    stuck: stuck::Stuck,
    traffic: traffic::Traffic,
    #[cfg(feature = "metrics")]
    task_metrics: task_metrics::RecentTaskMetrics,
    busy_outside: busy_outside::BusyOutside,
    live_tasks: live_tasks::LiveTasks,
    findings: Findings,
    refreshed: Instant,
    slow_rules_ran: Instant,
}

impl Rules {
    pub fn new(
        routes: &'static Routes,
        long_lived_routes: Vec<String>,
        point_at: Option<fn(&Frame) -> bool>,
        limits: Vec<String>,
    ) -> Self {
        Self {
            routes,
            stalls: Stalls::default(),
            blocking_pool: blocking_pool::BlockingPool::default(),
            saturated: saturated::Saturated::default(),
            throttled: Throttled::default(),
            quota: QuotaReader::default(),
            stuck: stuck::Stuck::new(routes, long_lived_routes),
            traffic: traffic::Traffic::default(),
            #[cfg(feature = "metrics")]
            task_metrics: task_metrics::RecentTaskMetrics::default(),
            busy_outside: busy_outside::BusyOutside::default(),
            live_tasks: live_tasks::LiveTasks::default(),
            findings: Findings::new(point_at, limits),
            refreshed: Instant::now(),
            slow_rules_ran: Instant::now(),
        }
    }

    pub fn blocking_pool_is_full(&self) -> bool {
        self.findings.has(|kind| kind == Kind::BlockingPoolFull)
    }

    pub fn judge(&mut self, inputs: &mut Inputs) {
        let (sample, now) = (inputs.sample, inputs.sample.at);
        self.stalls.record(sample);
        self.saturated.record(sample, inputs.runtime);
        self.busy_outside.record(sample);
        let notes = self.notes(inputs);
        self.findings.update_notes(notes, now);
        if self.findings.has(|_| true) && now - self.refreshed < REFRESH {
            return;
        }
        self.refreshed = now;

        let mut detections =
            Vec::from_iter(self.blocking_pool.judge(inputs, self.routes, &self.traffic));
        let pool_is_full = !detections.is_empty() || self.blocking_pool_is_full();
        detections
            .extend(self.stalls.judge(sample, pool_is_full || inputs.blocking_wait > REFRESH / 2));
        if now - self.slow_rules_ran >= SLOW_RULES {
            self.slow_rules_ran = now;
            if let Some(quota) = self.quota.read(Process::Own) {
                detections.extend(self.throttled.judge(
                    now,
                    crate::platform::process_cpu_time(),
                    quota,
                ));
            }
            // The remaining kinds are reported only when no other finding explains the symptom.
            let explained = |detections: &[Detection], by: fn(Kind) -> bool| {
                self.findings.has(by)
                    || detections.iter().any(|detection| by(detection.finding.kind))
            };
            if !explained(&detections, |kind| kind.is_starvation() || kind == Kind::CpuThrottled) {
                detections.extend(self.saturated.judge(inputs.runtime.workers));
            }
            let no_other_fault = !explained(&detections, |kind| {
                !matches!(kind, Kind::RequestsStuck | Kind::TasksStuck)
            });
            detections.extend(self.stuck.judge(inputs, no_other_fault));
        }
        #[cfg(feature = "metrics")]
        for Detection { finding, .. } in &mut detections {
            if matches!(finding.kind, Kind::WorkerBlocked | Kind::WorkerBusy | Kind::CpuSaturated) {
                finding.evidence.extend(self.task_metrics.evidence(inputs.runtime.live_tasks));
            }
        }
        self.findings.update(detections, now);
    }

    fn notes(&mut self, inputs: &Inputs) -> Vec<Note> {
        let (sample, now) = (inputs.sample, inputs.sample.at);
        let mut notes = Vec::from_iter(long_computation(sample));
        if !self.traffic.is_due(now) {
            return notes;
        }
        self.traffic.record(traffic::read(self.routes), now);
        #[cfg(feature = "metrics")]
        self.task_metrics.record(self.routes.tasks.cumulative());
        let tracked = self.routes.with_tracked().filter(|stats| stats.is_tracked);
        self.busy_outside.tracked = tracked.map(|stats| &*stats.template).collect();
        let is_explained = !notes.is_empty()
            || self.findings.has(|kind| matches!(kind, Kind::WorkerBusy | Kind::CpuSaturated));
        let traffic = sample.knows_routes.then_some(&self.traffic);
        let running = inputs.threads.iter().filter(|it| traffic.is_none() && it.is_running());
        let sleeps = running.filter_map(|it| Some((it.id, crate::platform::times_slept(it.id)?)));
        notes.extend(self.busy_outside.judge(traffic, sleeps.collect(), is_explained));
        // Tasks also pile up behind starved workers.
        let growing =
            self.live_tasks.judge(inputs.runtime.live_tasks, self.traffic.in_flight(), now);
        notes.extend(growing.filter(|_| !self.findings.has(Kind::is_starvation)));
        notes
    }

    /// Whether the stack of a worker that runs for `route` would show where workers are busy
    /// outside requests.
    pub fn wants_stack_outside_requests(&self, route: Option<&str>) -> bool {
        self.busy_outside.is_noted && self.busy_outside.is_outside(route)
    }

    pub fn add_stack_outside_requests(&mut self, stack: &Stack) {
        self.busy_outside.add_stack(stack);
    }

    pub fn add_limit(&mut self, limit: &str) {
        self.findings.add_limit(limit);
    }

    pub fn diagnosis(&self) -> Arc<Diagnosis> {
        self.findings.diagnosis()
    }

    pub fn findings_begun(&self) -> [u64; Kind::ALL.len()] {
        self.findings.begun
    }

    pub fn throttled_time(&self) -> Option<Duration> {
        self.throttled.total()
    }

    /// When the stack of a busy worker on `route` was last read.
    pub fn busy_stack_read_at(&self, route: Option<&'static str>) -> Option<Instant> {
        self.stalls.busy_stack_read_at(route)
    }
}
