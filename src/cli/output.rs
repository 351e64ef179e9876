//! Where a command's results go: the terminal or stdout as JSON, and a folder.

use std::path::{Path, PathBuf};

use super::{Outcome, process};
use crate::app::lesson_source;
use crate::measure::report::{ScenarioResult, files, terminal};

#[derive(clap::Args)]
pub struct Output {
    /// Print each result as a line of JSON. Progress goes to stderr
    #[arg(long)]
    pub json: bool,

    /// Folder for result.json and report.html [default: a new one in ./starvelab-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Output {
    /// Fails now, and not after the run, if results cannot be written.
    pub fn prepare(&self) -> anyhow::Result<&Path> {
        files::prepare(self.out.as_deref())
    }

    /// Prints a result and writes its files. Among `several`, each gets a folder of its own.
    pub fn deliver(&self, result: &ScenarioResult, several: bool) -> anyhow::Result<Outcome> {
        if self.json {
            process::print(serde_json::to_string(result)?)?;
            result.errors.iter().for_each(process::note);
        } else {
            process::print(format_args!("\n{}\n", terminal::render(result)))?;
        }
        let folder = match &self.out {
            Some(out) if !several => out.clone(),
            _ => files::unused_folder(self.prepare()?, &result.scenario),
        };
        self.tell(format_args!(
            "Report: {}",
            files::write(result, &folder, lesson_source::around)?.display()
        ))?;
        Ok(match (result.valid, result.passed) {
            (false, _) => Outcome::Invalid,
            (true, false) => Outcome::Failed,
            (true, true) => Outcome::Success,
        })
    }

    /// Prints text for people, which with `--json` must stay off stdout.
    pub fn tell(&self, text: impl std::fmt::Display) -> anyhow::Result<()> {
        if self.json {
            process::note(text);
            return Ok(());
        }
        process::print(text)
    }
}
