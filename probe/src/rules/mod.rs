//! Turns samples into findings, with the rules of `starvelab-inspect` and three more that need the
//! probe's own inputs. Each of those has its own file, with its thresholds at the top.

mod blocking_pool;
mod inputs;
mod saturated;
mod stuck;

use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Detection, Findings, Process, QuotaReader, Stalls, Throttled};
use starvelab_inspect::{Diagnosis, Frame, Kind};

use crate::requests::Routes;
pub(crate) use inputs::Inputs;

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
            stuck: stuck::Stuck::new(long_lived_routes),
            findings: Findings::new(point_at, limits),
            refreshed: Instant::now(),
            slow_rules_ran: Instant::now(),
        }
    }

    pub fn judge(&mut self, inputs: &mut Inputs) {
        let (sample, now) = (inputs.sample, inputs.sample.at);
        let classified = sample.classified(self.routes.iter().next().is_some());
        self.stalls.record(&classified);
        self.saturated.record(sample);
        if self.findings.has(|_| true) && now - self.refreshed < REFRESH {
            return;
        }
        self.refreshed = now;

        let mut detections = self.blocking_pool.judge(inputs, self.routes);
        let pool_is_full =
            !detections.is_empty() || self.findings.has(|kind| kind == Kind::BlockingPoolFull);
        detections.extend(
            self.stalls.judge(&classified, pool_is_full || inputs.blocking_wait > REFRESH / 2),
        );
        if now - self.slow_rules_ran >= SLOW_RULES {
            self.slow_rules_ran = now;
            if let Some(quota) = self.quota.read(Process::Own) {
                detections.extend(self.throttled.judge(
                    now,
                    crate::platform::process_cpu_time(),
                    quota,
                ));
            }
            // The last two kinds are reported only when no other finding explains the symptom.
            let explained = |detections: &[Detection], by: fn(Kind) -> bool| {
                self.findings.has(by)
                    || detections.iter().any(|detection| by(detection.finding.kind))
            };
            if !explained(&detections, |kind| kind.is_starvation() || kind == Kind::CpuThrottled) {
                detections.extend(self.saturated.judge(sample));
            }
            let no_other_fault = !explained(&detections, |kind| kind != Kind::RequestsStuck);
            detections.extend(self.stuck.judge(inputs, self.routes, no_other_fault));
        }
        self.findings.update(detections, now);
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
