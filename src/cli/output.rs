//! Where a command's results go: the terminal or stdout as JSON, and a folder.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::{Outcome, process};
use crate::app::lesson_source;
use crate::measure::report::{Baseline, ScenarioResult, files, terminal};
use crate::measure::scenario::Scenario;

#[derive(clap::Args)]
pub struct Output {
    /// Print each result as a line of JSON. Progress goes to stderr
    #[arg(long)]
    pub json: bool,

    /// Folder for result.json and report.html [default: a new one in ./starvelab-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// An earlier result.json, to show beside this result as before and after
    #[arg(long, value_name = "FILE", value_parser = baseline())]
    baseline: Option<Baseline>,
}

impl Output {
    /// Fails now, and not after the run, if results cannot be written.
    pub fn prepare(&self) -> anyhow::Result<&Path> {
        files::prepare(self.out.as_deref())
    }

    pub fn ensure_baseline_fits(&self, scenarios: &[Scenario]) -> anyhow::Result<()> {
        let Some(baseline) = &self.baseline else {
            return Ok(());
        };
        let fits = |scenario: &Scenario| {
            let variants: Vec<_> = scenario.variants.iter().map(|one| one.name.as_str()).collect();
            (scenarios.len() == 1 || baseline.is_of(&scenario.name)) && baseline.fits_run(&variants)
        };
        ensure!(
            scenarios.iter().any(fits),
            "--baseline is {}, and this run has nothing to compare with that",
            baseline.describe()
        );
        Ok(())
    }

    pub fn ensure_baseline_is_a_check(&self) -> anyhow::Result<()> {
        match &self.baseline {
            Some(baseline) if !baseline.is_a_check() => {
                anyhow::bail!(
                    "--baseline must be the result of a check, and is {}",
                    baseline.describe()
                )
            }
            _ => Ok(()),
        }
    }

    /// These flags as they were given, for the command that repeats a run.
    pub fn flags(&self) -> Vec<String> {
        let baseline = self.baseline.as_ref().map(|baseline| &baseline.path);
        let paths = [("--out", self.out.as_ref()), ("--baseline", baseline)].into_iter();
        let paths =
            paths.filter_map(|(flag, path)| Some([flag.into(), path?.display().to_string()]));
        self.json.then(|| "--json".into()).into_iter().chain(paths.flatten()).collect()
    }

    /// Prints a result and writes its files. Among `several`, each gets a folder of its own.
    pub fn deliver(&self, result: &ScenarioResult, several: bool) -> anyhow::Result<Outcome> {
        let baseline = self.baseline.iter().find(|one| !several || one.is_of(&result.scenario));
        let comparison = baseline.map(|baseline| baseline.compare(result));
        let comparison = comparison.as_ref();
        let folder = match &self.out {
            Some(out) if !several => Ok(out.clone()),
            _ => self.prepare().map(|parent| files::unused_folder(parent, &result.scenario)),
        };
        // A closed terminal must not cost the files, nor a full disk the text.
        let written = folder
            .and_then(|folder| files::write(result, comparison, &folder, lesson_source::CODE));
        if self.json {
            process::print(serde_json::to_string(result)?)?;
            result.warnings.iter().chain(&result.errors).for_each(process::note);
        } else {
            process::print(format_args!("\n{}\n", terminal::render(result, comparison)))?;
        }
        let report = written?;
        self.tell(format_args!("Report: {}", report.display()))?;
        if result.valid && !result.passed {
            let json = report.with_file_name(files::RESULT).display().to_string();
            self.tell(format_args!(
                "After a fix, run it again with --baseline {} to see what changed.",
                shlex::try_quote(&json)?
            ))?;
        }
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

/// The file is read with the flags, and so before any load is sent.
fn baseline() -> impl TypedValueParser<Value = Baseline> {
    PathBufValueParser::new()
        .try_map(|path| Baseline::read(&path).map_err(|error| format!("{error:#}")))
}
