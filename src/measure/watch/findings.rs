//! Which of a probe's findings belong to one variant or step.

use starvelab_diagnose::same_cause;
use starvelab_probe::{Diagnosis, Finding, Kind};

use super::exposition::{Scrape, Selector};
use super::metrics::{REQUESTS_ENDED, REQUESTS_IN_FLIGHT};

const MAX_FINDINGS: usize = 16;
/// A finding's duration goes on growing for up to this long after its fault has ended.
const PROBE_LAG_MS: u64 = 600;

/// The findings of one watch: one for each cause, as it stood at its worst.
pub struct FindingLog {
    /// What the probe had already found when the watch began.
    earlier: Vec<Finding>,
    found: Vec<Finding>,
}

impl FindingLog {
    pub fn after(Diagnosis { findings, history, .. }: Diagnosis) -> Self {
        Self { earlier: [findings, history].concat(), found: Vec::new() }
    }

    /// The history counts too, since a finding may begin and end between two readings.
    pub fn add(&mut self, Diagnosis { findings, history, .. }: Diagnosis) {
        for new in findings.into_iter().chain(history) {
            if self.was_over_at_the_start(&new) {
                continue;
            }
            match self.found.iter().position(|known| same_cause(known, &new)) {
                Some(at) if self.found[at].time_lost_ms < new.time_lost_ms => self.found[at] = new,
                Some(_) => {}
                None => self.found.push(new),
            }
        }
        Finding::sort(&mut self.found);
        self.found.truncate(MAX_FINDINGS);
    }

    /// Requests that looked stuck and then all succeeded were only slow.
    pub fn finish(mut self, first: &Scrape, last: &Scrape) -> Vec<Finding> {
        self.found.retain(|found| match (found.kind, &found.route) {
            (Kind::RequestsStuck, Some(route)) => !all_succeeded(route, first, last),
            _ => true,
        });
        self.found
    }

    fn was_over_at_the_start(&self, finding: &Finding) -> bool {
        self.earlier.iter().any(|earlier| {
            (earlier.kind, earlier.started_unix_ms) == (finding.kind, finding.started_unix_ms)
                && earlier.route == finding.route
                && finding.duration_ms <= earlier.duration_ms.saturating_add(PROBE_LAG_MS)
        })
    }
}

/// How many requests to `route` ended between two scrapes.
pub fn requests_ended(route: &str, first: &Scrape, last: &Scrape) -> f64 {
    last.increase_since(first, &Selector::named(REQUESTS_ENDED).with("route", route))
}

fn all_succeeded(route: &str, first: &Scrape, last: &Scrape) -> bool {
    let ok = Selector::named(REQUESTS_ENDED).with("route", route).with("outcome", "ok");
    let succeeded = last.increase_since(first, &ok);
    succeeded > 0.0
        && succeeded == requests_ended(route, first, last)
        && last.read(&Selector::named(REQUESTS_IN_FLIGHT).with("route", route)) == Some(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTE: &str = "/orders/{id}";

    fn diagnosis(kind: Kind, started_unix_ms: u64, duration_ms: u64) -> Diagnosis {
        let mut finding = Finding::default();
        (finding.kind, finding.route) = (kind, Some(ROUTE.into()));
        (finding.started_unix_ms, finding.duration_ms) = (started_unix_ms, duration_ms);
        let mut diagnosis = Diagnosis::default();
        diagnosis.findings.push(finding);
        diagnosis
    }

    fn counted(ok: u32, cancelled: u32, in_flight: u32) -> Scrape {
        Scrape(format!(
            "{REQUESTS_ENDED}{{outcome=\"ok\",route=\"{ROUTE}\"}} {ok}\n\
             {REQUESTS_ENDED}{{outcome=\"cancelled\",route=\"{ROUTE}\"}} {cancelled}\n\
             {REQUESTS_ENDED}{{outcome=\"cancelled\",route=\"/other\"}} {ok}\n\
             {REQUESTS_IN_FLIGHT}{{route=\"{ROUTE}\"}} {in_flight}\n"
        ))
    }

    #[test]
    fn an_earlier_finding_counts_only_if_its_fault_went_on() {
        let counts = |later| {
            let mut log = FindingLog::after(diagnosis(Kind::WorkerBlocked, 1000, 2000));
            log.add(later);
            log.found.len() == 1
        };
        assert!(!counts(diagnosis(Kind::WorkerBlocked, 1000, 2250)), "it only lingers");
        assert!(counts(diagnosis(Kind::WorkerBlocked, 1000, 3000)), "it went on");
        assert!(counts(diagnosis(Kind::WorkerBlocked, 5000, 100)), "it came back");
    }

    #[test]
    fn a_finding_that_ended_between_two_readings_counts() {
        let mut ended = diagnosis(Kind::WorkerBlocked, 1000, 200);
        ended.history = std::mem::take(&mut ended.findings);
        let mut log = FindingLog::after(Diagnosis::default());
        log.add(ended);
        assert_eq!(log.found.len(), 1);
    }

    #[test]
    fn requests_that_all_succeeded_in_the_end_were_not_stuck() {
        let remains = |kind, last| {
            let mut log = FindingLog::after(Diagnosis::default());
            log.add(diagnosis(kind, 1000, 2000));
            !log.finish(&counted(5, 5, 0), &last).is_empty()
        };
        assert!(!remains(Kind::RequestsStuck, counted(35, 5, 0)));
        assert!(remains(Kind::RequestsStuck, counted(35, 6, 0)), "a client gave up");
        assert!(remains(Kind::RequestsStuck, counted(35, 5, 1)), "one still waits");
        assert!(remains(Kind::WorkerBlocked, counted(35, 5, 0)));
    }
}
