//! What a run leaves on disk.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{ScenarioResult, html};
use crate::measure::page::FindSource;

const DEFAULT_FOLDER: &str = "starvelab-results";

/// Makes the folder for results before a run starts, so that none is lost at its end.
pub fn prepare(out: Option<&Path>) -> anyhow::Result<&Path> {
    let folder = out.unwrap_or(Path::new(DEFAULT_FOLDER));
    fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).with_context(|| {
        format!("cannot write results to {} (choose a folder with --out)", folder.display())
    })?;
    Ok(folder)
}

/// `stem` inside `parent`, with a number added if an earlier run has that name.
pub fn unused_folder(parent: &Path, stem: &str) -> PathBuf {
    let names = [stem.to_owned()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
    names
        .map(|name| parent.join(name))
        .find(|folder| !folder.exists())
        .expect("numbers do not run out")
}

/// Writes the result into `folder`, and returns the file to open.
pub fn write(
    result: &ScenarioResult,
    folder: &Path,
    find_source: FindSource,
) -> anyhow::Result<PathBuf> {
    let write = || {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("result.json"), serde_json::to_string(result)?)?;
        let report = folder.join("report.html");
        fs::write(&report, html::render(result, find_source))?;
        anyhow::Ok(report)
    };
    write().with_context(|| format!("cannot write results to {}", folder.display()))
}
