//! What a run leaves on disk.

#![allow(clippy::disallowed_methods, reason = "no load runs meanwhile")]

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

use super::baseline::Comparison;
use super::html;
use super::result::ScenarioResult;
use crate::measure::page::LessonCode;

pub const RESULT: &str = "result.json";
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

/// Writes the result into `folder`, and returns the file to open. If either file cannot be written
/// whole, those of an earlier run stay as they were.
pub fn write(
    result: &ScenarioResult,
    comparison: Option<&Comparison>,
    folder: &Path,
    code: LessonCode,
) -> anyhow::Result<PathBuf> {
    let json = serde_json::to_string(result)?;
    write_both(folder, (RESULT, &json), &html::render(result, comparison, code))
}

/// The same for any JSON file, given by its name and its text, and its page.
pub fn write_both(
    folder: &Path,
    (name, json): (&str, &str),
    page: &str,
) -> anyhow::Result<PathBuf> {
    let write = || {
        fs::create_dir_all(folder)?;
        let (json, page) = (draft(folder, json)?, draft(folder, page)?);
        let report = folder.join("report.html");
        json.persist(folder.join(name))?;
        page.persist(&report)?;
        anyhow::Ok(report)
    };
    write().with_context(|| format!("cannot write results to {}", folder.display()))
}

/// A hidden file, which is deleted unless it is given its name.
fn draft(folder: &Path, text: &str) -> io::Result<NamedTempFile> {
    // As for any new file, the umask narrows this.
    let usual = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
