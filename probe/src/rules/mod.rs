//! Turns samples into findings. Each rule has its own file, with its thresholds at the top.

mod blocking_pool;
mod held;
mod ledger;
mod saturated;
mod stuck;
mod throttled;
mod wording;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::requests::{Route, Routes};
use crate::slots::Note;
use crate::watch::{Census, Sample};
use crate::{Diagnosis, Frame, Kind};
use ledger::{Ledger, Report};

/// How often the words and figures of findings that are already out are brought up to date.
const REFRESH: Duration = Duration::from_millis(100);
/// How often the rules that watch counters, and not threads, look at them.
const SLOW_RULES: Duration = Duration::from_millis(200);

/// Takes a census of the runtime's threads and shows it to its argument. It is costly.
pub(crate) type TakeCensus<'a> = dyn FnMut(&mut dyn FnMut(&Census)) + 'a;

pub(crate) struct Inputs<'a> {
    pub sample: &'a Sample,
    pub notes: &'a [Note],
    /// How long the blocking pool's canary has been waiting.
    pub blocking_wait: Duration,
    pub census: &'a mut TakeCensus<'a>,
}

pub(crate) struct Rules {
    routes: &'static Routes,
    held: held::Held,
    blocking_pool: blocking_pool::BlockingPool,
    saturated: saturated::Saturated,
    throttled: throttled::Throttled,
    stuck: stuck::Stuck,
    ledger: Ledger,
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
            held: held::Held::default(),
            blocking_pool: blocking_pool::BlockingPool::default(),
            saturated: saturated::Saturated::default(),
            throttled: throttled::Throttled::new(Path::new("/")),
            stuck: stuck::Stuck::new(long_lived_routes),
            ledger: Ledger::new(point_at, limits),
            refreshed: Instant::now(),
            slow_rules_ran: Instant::now(),
        }
    }

    pub fn judge(&mut self, inputs: &mut Inputs) {
        let (sample, now) = (inputs.sample, inputs.sample.at);
        self.held.record(sample);
        self.saturated.record(sample);
        if self.ledger.has(|_| true) && now - self.refreshed < REFRESH {
            return;
        }
        self.refreshed = now;

        let mut reports = self.blocking_pool.judge(inputs, self.routes);
        let pool_is_full =
            !reports.is_empty() || self.ledger.has(|kind| kind == Kind::BlockingPoolFull);
        reports.extend(self.held.judge(
            sample,
            self.routes,
            pool_is_full || inputs.blocking_wait > REFRESH / 2,
        ));
        if now - self.slow_rules_ran >= SLOW_RULES {
            self.slow_rules_ran = now;
            reports.extend(self.throttled.judge(now, crate::platform::process_cpu_time()));
            // A look-alike is reported only when nothing else explains the symptom.
            let explained = |reports: &[Report], by: fn(Kind) -> bool| {
                self.ledger.has(by) || reports.iter().any(|report| by(report.finding.kind))
            };
            if !explained(&reports, |kind| kind.is_starvation() || kind == Kind::CpuThrottled) {
                reports.extend(self.saturated.judge(sample));
            }
            let healthy = !explained(&reports, |kind| kind != Kind::RequestsStuck);
            reports.extend(self.stuck.judge(inputs, self.routes, healthy));
        }
        self.ledger.update(reports, now);
    }

    pub fn add_limit(&mut self, limit: &str) {
        self.ledger.add_limit(limit);
    }

    pub fn diagnosis(&self) -> Arc<Diagnosis> {
        self.ledger.diagnosis()
    }

    pub fn findings_begun(&self) -> [u64; Kind::ALL.len()] {
        self.ledger.begun
    }

    pub fn throttled_time(&self) -> Option<Duration> {
        self.throttled.total()
    }

    /// When the stack of a busy worker on `route` was last read.
    pub fn busy_stack_read_at(&self, route: Option<Route>) -> Option<Instant> {
        self.held.busy_stack_read_at(route)
    }
}
