//! Which findings are current, and which have ended.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crate::stacks::Stack;
use crate::{Diagnosis, Finding, Frame, Kind};

/// A finding stays for this long after its rule last reported it, so that it does not flicker.
const LINGER: Duration = Duration::from_millis(750);
const MAX_FINDINGS: usize = 32;
const MAX_HISTORY: usize = 32;

/// A rule's word that a fault is there now.
pub(super) struct Report {
    /// Tells this fault from others of its kind, from one report to the next.
    pub key: String,
    pub since: Instant,
    pub stack: Option<Arc<Stack>>,
    pub finding: Finding,
}

struct Entry {
    finding: Finding,
    since: Instant,
    reported: Instant,
}

pub(super) struct Ledger {
    current: HashMap<(Kind, String), Entry>,
    diagnosis: Arc<Diagnosis>,
    point_at: Option<fn(&Frame) -> bool>,
    pub begun: [u64; Kind::ALL.len()],
}

impl Ledger {
    pub fn new(point_at: Option<fn(&Frame) -> bool>, limits: Vec<String>) -> Self {
        Self {
            current: HashMap::new(),
            diagnosis: Arc::new(Diagnosis { limits, ..Diagnosis::default() }),
            point_at,
            begun: Default::default(),
        }
    }

    pub fn diagnosis(&self) -> Arc<Diagnosis> {
        Arc::clone(&self.diagnosis)
    }

    pub fn add_limit(&mut self, limit: &str) {
        Arc::make_mut(&mut self.diagnosis).limits.push(limit.to_owned());
    }

    pub fn has(&self, wanted: impl Fn(Kind) -> bool) -> bool {
        self.current.keys().any(|(kind, _)| wanted(*kind))
    }

    pub fn update(&mut self, mut reports: Vec<Report>, now: Instant) {
        if reports.is_empty() && self.current.is_empty() {
            return;
        }
        reports.sort_by_key(|report| Reverse(report.finding.time_lost_ms));
        reports.into_iter().take(MAX_FINDINGS).for_each(|report| self.enter(report, now));

        let diagnosis = Arc::make_mut(&mut self.diagnosis);
        for (_, ended) in self.current.extract_if(|_, entry| now - entry.reported > LINGER) {
            diagnosis.history.insert(0, ended.finding);
        }
        diagnosis.history.truncate(MAX_HISTORY);
        diagnosis.findings = self.current.values().map(|entry| entry.finding.clone()).collect();
        Finding::sort(&mut diagnosis.findings);
    }

    fn enter(&mut self, report: Report, now: Instant) {
        let Report { key, mut since, stack, mut finding } = report;
        finding.frames = stack.map(|stack| stack.frames.clone()).unwrap_or_default();
        finding.point_at(|frame| frame.own);
        if let Some(wanted) = self.point_at {
            finding.point_at(wanted);
        }
        let key = (finding.kind, key);
        if let Some(earlier) = self.current.get(&key) {
            since = earlier.since;
            finding.started_unix_ms = earlier.finding.started_unix_ms;
        } else {
            let unix = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            finding.started_unix_ms = unix.saturating_sub(now - since).as_millis() as u64;
            self.begun[finding.kind as usize] += 1;
        }
        finding.duration_ms = (now - since).as_millis() as u64;
        self.current.insert(key, Entry { finding, since, reported: now });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(key: usize, since: Instant) -> Report {
        let finding = Finding { time_lost_ms: key as u64, ..Finding::default() };
        Report { key: key.to_string(), since, stack: None, finding }
    }

    #[test]
    fn a_finding_begins_once_lingers_and_ends_in_a_bounded_history() {
        let (mut ledger, start) = (Ledger::new(None, Vec::new()), Instant::now());
        ledger.update(vec![report(1, start), report(2, start)], start);
        ledger.update(vec![report(1, start)], start + LINGER);
        assert_eq!(ledger.begun.iter().sum::<u64>(), 2);
        let lost: Vec<_> =
            ledger.diagnosis.findings.iter().map(|finding| finding.time_lost_ms).collect();
        assert_eq!(lost, [2, 1]);

        for round in 3..100 {
            let now = start + LINGER * 2 * round as u32;
            ledger.update(vec![report(round, now)], now);
        }
        assert_eq!(ledger.diagnosis.findings.len(), 1);
        assert_eq!(ledger.diagnosis.history.len(), MAX_HISTORY);
        assert_eq!(ledger.diagnosis.history[0].time_lost_ms, 98);
    }
}
