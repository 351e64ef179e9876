//! A finding as the pages show it: without the folders of the machine that built the server.

use serde::Serialize;
use starvelab_probe::{Finding, Kind};

use super::source::{FindSource, Source};

#[derive(Serialize)]
pub struct FindingView {
    kind: Kind,
    route: Option<String>,
    headline: String,
    location: Option<String>,
    line: Option<u32>,
    evidence: Vec<String>,
    advice: String,
    /// The server's own frames, innermost first: each one's function and location.
    stack: Vec<(String, Option<String>)>,
    source: Option<Source>,
}

impl FindingView {
    pub fn new(finding: &Finding) -> Self {
        let own_frames = finding.frames.iter().filter(|frame| frame.own);
        Self {
            kind: finding.kind,
            route: finding.route.clone(),
            headline: finding.headline.clone(),
            location: finding.location(),
            line: finding.line,
            evidence: finding.evidence.clone(),
            advice: finding.advice.clone(),
            stack: own_frames.map(|frame| (frame.function.clone(), frame.location())).collect(),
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
