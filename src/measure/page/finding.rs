//! A finding as the pages show it: without the folders of the machine that built the server.

use serde::Serialize;
use starvelab_diagnose::{Source, frame_name, shown_frames};
use starvelab_probe::{Finding, Kind};

/// Finds the function around a line of a file, as the compiler names it.
pub type FindSource = fn(&str, u32) -> Option<Source>;

#[derive(Serialize)]
pub struct FindingView {
    kind: Kind,
    route: Option<String>,
    headline: String,
    location: Option<String>,
    line: Option<u32>,
    evidence: Vec<String>,
    advice: String,
    /// Innermost first: each one's function and location.
    stack: Vec<(String, Option<String>)>,
    pub source: Option<Source>,
}

impl FindingView {
    pub fn new(finding: &Finding) -> Self {
        Self {
            kind: finding.kind,
            route: finding.route.clone(),
            headline: finding.headline.clone(),
            location: finding.location(),
            line: finding.line,
            evidence: finding.evidence.clone(),
            advice: finding.advice.clone(),
            stack: shown_frames(finding)
                .map(|frame| (frame_name(frame), frame.location()))
                .collect(),
            source: None,
        }
    }

    /// For a server that is this very binary. In any other, the lines may have moved.
    pub fn with_source(finding: &Finding, find_source: FindSource) -> Self {
        let place = finding.file.as_ref().zip(finding.line);
        Self {
            source: place.and_then(|(file, line)| find_source(file, line)),
            ..Self::new(finding)
        }
    }
}
