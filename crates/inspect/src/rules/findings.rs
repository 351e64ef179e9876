//! Which findings are current, and which have ended.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::detection::Detection;
use crate::diagnosis::{Diagnosis, Finding, Frame, Kind, Note};
use crate::thresholds::KEEP_FOR;

const MAX_FINDINGS: usize = 32;
const MAX_HISTORY: usize = 32;

struct Entry {
    finding: Finding,
    since: Instant,
    detected_at: Instant,
}

pub struct Findings {
    current: HashMap<(Kind, String), Entry>,
    /// The latest note of each kind, and when it was made.
    notes: BTreeMap<String, (Note, Instant)>,
    diagnosis: Arc<Diagnosis>,
    point_at: Option<fn(&Frame) -> bool>,
    pub begun: [u64; Kind::ALL.len()],
}

impl Findings {
    pub fn new(point_at: Option<fn(&Frame) -> bool>, limits: Vec<String>) -> Self {
        Self {
            current: HashMap::new(),
            notes: BTreeMap::new(),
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

    /// Like a finding, a note stays for a moment after it was last made.
    pub fn update_notes(&mut self, notes: impl IntoIterator<Item = Note>, now: Instant) {
        self.notes.extend(notes.into_iter().map(|note| (note.kind.clone(), (note, now))));
        self.notes.retain(|_, (_, made)| now - *made <= KEEP_FOR);
        let notes = self.notes.values().map(|(note, _)| note);
        if !notes.clone().eq(&self.diagnosis.notes) {
            Arc::make_mut(&mut self.diagnosis).notes = notes.cloned().collect();
        }
    }

    pub fn has(&self, wanted: impl Fn(Kind) -> bool) -> bool {
        self.current.keys().any(|(kind, _)| wanted(*kind))
    }

    pub fn update(&mut self, mut detections: Vec<Detection>, now: Instant) {
        if detections.is_empty() && self.current.is_empty() {
            return;
        }
        detections.sort_by_key(|detection| Reverse(detection.finding.time_lost_ms));
        detections.into_iter().take(MAX_FINDINGS).for_each(|detection| self.enter(detection, now));

        let diagnosis = Arc::make_mut(&mut self.diagnosis);
        for (_, ended) in self.current.extract_if(|_, entry| now - entry.detected_at > KEEP_FOR) {
            diagnosis.history.insert(0, ended.finding);
        }
        diagnosis.history.truncate(MAX_HISTORY);
        diagnosis.findings = self.current.values().map(|entry| entry.finding.clone()).collect();
        Finding::sort(&mut diagnosis.findings);
    }

    fn enter(&mut self, detection: Detection, now: Instant) {
        let Detection { key, mut since, stack, mut finding } = detection;
        finding.frames = stack.map(|stack| stack.frames.clone()).unwrap_or_default();
        finding.point_at(|frame| frame.own);
        if let Some(wanted) = self.point_at {
            finding.point_at(wanted);
        }
        name_functions(&mut finding);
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
        self.current.insert(key, Entry { finding, since, detected_at: now });
    }
}

/// Names the function where there is no line, and each one where the line could be several's.
fn name_functions(finding: &mut Finding) {
    let pointed_at = |frame: &&Frame| match finding.file {
        Some(_) => (&frame.file, frame.line) == (&finding.file, finding.line),
        None => frame.own,
    };
    let Some(frame) = finding.frames.iter().find(pointed_at) else {
        return;
    };
    if finding.line.is_none() {
        finding.summary += &format!(", in {}", frame.function);
    }
    if let (Some(file), None) = (&finding.file, finding.line) {
        finding.evidence.push(format!("The code is in {file}, but the compiler gave it no line, as it does when it joins identical calls."));
    }
    if !frame.merged_with.is_empty() {
        let others = frame.merged_with.join(" or ");
        finding.summary += &format!(", or in {others}, which compiled to the same code");
        finding.evidence.push(format!(
            "The compiler merged identical functions, so {} cannot be told from {others}.",
            frame.function
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detection(key: usize, since: Instant) -> Detection {
        let finding = Finding { time_lost_ms: key as u64, ..Finding::default() };
        Detection { key: key.to_string(), since, stack: None, finding }
    }

    #[test]
    fn a_finding_begins_once_stays_a_while_and_ends_in_a_bounded_history() {
        let (mut findings, start) = (Findings::new(None, Vec::new()), Instant::now());
        findings.update(vec![detection(1, start), detection(2, start)], start);
        findings.update(vec![detection(1, start)], start + KEEP_FOR);
        assert_eq!(findings.begun.iter().sum::<u64>(), 2);
        let lost: Vec<_> =
            findings.diagnosis.findings.iter().map(|finding| finding.time_lost_ms).collect();
        assert_eq!(lost, [2, 1]);

        for round in 3..100 {
            let now = start + KEEP_FOR * 2 * round as u32;
            findings.update(vec![detection(round, now)], now);
        }
        assert_eq!(findings.diagnosis.findings.len(), 1);
        assert_eq!(findings.diagnosis.history.len(), MAX_HISTORY);
        assert_eq!(findings.diagnosis.history[0].time_lost_ms, 98);
    }
}
