//! Telling one fault that comes and goes from two different ones.

use starvelab_inspect::{Diagnosis, Finding, Kind};

pub fn same_cause(a: &Finding, b: &Finding) -> bool {
    let same_place = match a.file {
        Some(_) => (&a.file, a.line) == (&b.file, b.line),
        None => b.file.is_none() && (a.waits_on, function(a)) == (b.waits_on, function(b)),
    };
    // A computation moves from line to line, and is still one fault.
    (a.kind, &a.route) == (b.kind, &b.route) && (a.kind == Kind::WorkerBusy || same_place)
}

fn function(finding: &Finding) -> Option<&str> {
    finding.frames.iter().find(|frame| frame.own).map(|frame| frame.function.as_str())
}

/// The current findings, and the costliest of each other cause in the history.
pub fn current_and_ended(diagnosis: &Diagnosis) -> Vec<Finding> {
    let (mut findings, mut history) = (diagnosis.findings.clone(), diagnosis.history.clone());
    Finding::sort(&mut history);
    for mut ended in history {
        if !findings.iter().any(|known| same_cause(known, &ended)) {
            ended.evidence.push("This had ended by the last sample.".into());
            findings.push(ended);
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use starvelab_inspect::Wait;

    use super::*;
    use crate::testing::blocked_at;

    #[test]
    fn a_fault_that_came_back_is_listed_once() {
        let mut diagnosis = Diagnosis::default();
        diagnosis.findings = vec![blocked_at(7, 100)];
        diagnosis.history = vec![blocked_at(9, 200), blocked_at(7, 900), blocked_at(9, 300)];
        let findings = current_and_ended(&diagnosis);
        let found = Vec::from_iter(findings.iter().map(|found| (found.line, found.time_lost_ms)));
        assert_eq!(found, [(Some(7), 100), (Some(9), 300)]);
    }

    #[test]
    fn without_lines_the_kind_of_wait_tells_causes_apart() {
        let waiting_on = |wait| {
            let mut finding = Finding::default();
            finding.waits_on = Some(wait);
            finding
        };
        assert!(same_cause(&waiting_on(Wait::Lock), &waiting_on(Wait::Lock)));
        assert!(!same_cause(&waiting_on(Wait::Lock), &waiting_on(Wait::Socket)));
    }
}
