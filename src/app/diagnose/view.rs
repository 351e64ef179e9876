//! A report as the page takes it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};
use starvelab_diagnose::Report;

use crate::measure::page::{self, FindingView};
use crate::measure::report::files;

pub fn view(report: &Report) -> Value {
    let with_source = |finding| {
        let mut view = FindingView::new(finding);
        view.source = report.source(finding);
        view
    };
    json!({
        "pid": report.pid,
        "name": report.name,
        "verdict": report.verdict,
        "without_findings": report.without_findings(),
        "findings": Vec::from_iter(report.diagnosis.findings.iter().map(with_source)),
        "notes": report.notes(),
        "observed": report.observed,
        "threads": report.threads,
        "limits": report.diagnosis.limits,
    })
}

/// Gives the file to open.
pub fn write_report(report: &Report, folder: &Path) -> anyhow::Result<PathBuf> {
    let mut data = view(report);
    data["at"] = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().into();
    let json = report.json().to_string();
    files::write_both(folder, ("diagnosis.json", &json), &page::render("diagnose", &data))
}
