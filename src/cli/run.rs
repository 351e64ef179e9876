use std::collections::BTreeSet;

use anyhow::Context;
use futures_util::FutureExt;
use url::Url;

use super::outcome::Outcome;
use super::output::Output;
use super::process;
use super::progress::ProgressLine;
use crate::app::Config;
use crate::app::lesson_source::is_in_a_lesson;
use crate::lab::postgres::DatabaseFlag;
use crate::measure::report::terminal;
use crate::measure::scenario::{self, RunningServer, Scenario, bundled};

/// Run scenarios, bundled or your own, and check their expectations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starvelab run blocking-pool
  starvelab run --all --out results
  starvelab run mine.toml --target http://127.0.0.1:3000 --pid 4242
  starvelab run mine.toml --target http://127.0.0.1:3000 --probe http://127.0.0.1:9464

Exits with 0 if all held, 1 if an expectation failed, and 2 if a run could not be made.")]
pub struct Run {
    /// Names from `starvelab list`, or scenario files
    #[arg(value_name = "NAME|FILE", required_unless_present = "all", conflicts_with = "all")]
    scenarios: Vec<String>,

    /// Run every bundled scenario
    #[arg(long)]
    all: bool,

    /// Put this running server under load, instead of starting the built-in one
    #[arg(long, value_name = "URL", value_parser = super::HttpUrl)]
    target: Option<Url>,

    /// For the target's CPU and the line that blocks: the address of the starvelab-probe library
    /// in it, or the --control address of `starvelab serve`
    #[arg(long, value_name = "URL", requires = "target", value_parser = super::HttpUrl)]
    probe: Option<Url>,

    /// The target's process id, for its CPU, its threads and on Tokio the line that blocks, with no
    /// probe
    #[arg(long, requires = "target", value_parser = process::id())]
    pid: Option<u32>,

    #[command(flatten)]
    database: DatabaseFlag,

    /// Allow a target or a database that is not on loopback
    #[arg(long)]
    allow_remote: bool,

    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn bundled(name: &str, database: DatabaseFlag, allow_remote: bool, output: Output) -> Self {
        Self {
            scenarios: vec![name.into()],
            all: false,
            target: None,
            probe: None,
            pid: None,
            database,
            allow_remote,
            output,
        }
    }

    pub async fn run(self) -> anyhow::Result<Outcome> {
        let scenarios = match self.all {
            true => bundled::all(&Config::parser())?,
            false => self
                .scenarios
                .iter()
                .map(|name| bundled::by_name_or_path(name, &Config::parser()))
                .collect::<Result<_, _>>()?,
        };
        self.output.ensure_baseline_fits(&scenarios)?;
        let mut server = process::unless_interrupted(self.connect(&scenarios)).await?;
        self.output.prepare()?;

        let environment = self.database.environment(self.allow_remote);
        let interrupted = process::interrupted()?.shared();
        let (mut results, mut outcome) = (Vec::new(), Outcome::Success);
        for (index, scenario) in scenarios.iter().enumerate() {
            let mut progress = ProgressLine::begin(scenario);
            let running = scenario::run(
                scenario,
                server.as_mut(),
                &environment,
                &mut progress,
                interrupted.clone(),
            );
            let mut result = running.await?;
            drop(progress);
            result.command = self.command(scenario, self.scenarios.get(index))?;
            outcome = outcome.max(self.output.deliver(&result, scenarios.len() > 1)?);
            results.push(result);
            if interrupted.peek().is_some() {
                break;
            }
        }
        match &results[..] {
            [only] if only.valid => only.next.iter().try_for_each(|next| {
                self.output.tell(format_args!("Next:   starvelab run {}", shlex::try_quote(next)?))
            })?,
            [_] => {}
            several => self.output.tell(format_args!("\n{}", terminal::summary(several)))?,
        }
        Ok(outcome)
    }

    /// The server of `--target`, if it can run every variant.
    async fn connect(&self, scenarios: &[Scenario]) -> anyhow::Result<Option<RunningServer>> {
        let Some(url) = &self.target else {
            return Ok(None);
        };
        if self.database.url().is_some() {
            process::note(
                "--database does nothing with --target, which has a database of its own.",
            );
        }
        let mut server =
            RunningServer::connect(url, self.probe.as_ref(), self.allow_remote).await?;
        if let (Some(pid), None) = (self.pid, &self.probe) {
            server.inspect(pid, is_in_a_lesson).await?;
        }
        for scenario in scenarios {
            for variant in &scenario.variants {
                server.ensure_can_run(variant).await.context(scenario.name.clone())?;
            }
        }
        Ok(Some(server))
    }

    /// The command that repeats one scenario of this run, with a placeholder for each secret.
    fn command(&self, scenario: &Scenario, argument: Option<&String>) -> anyhow::Result<String> {
        let probe = self.probe.as_ref().map(|url| {
            let has_token = url.query_pairs().any(|(name, _)| name == "token");
            url.origin().ascii_serialization() + if has_token { "?token=<TOKEN>" } else { "" }
        });
        let (output, pid) = (self.output.flags(), self.pid.map(|pid| pid.to_string()));
        let mut words = vec!["starvelab", "run", argument.unwrap_or(&scenario.name)];
        words.extend(self.target.iter().flat_map(|url| ["--target", url.as_str()]));
        words.extend(probe.iter().flat_map(|url| ["--probe", url]));
        words.extend(pid.iter().flat_map(|pid| ["--pid", pid]));
        if self.database.url().is_some() && self.target.is_none() {
            words.extend(["--database", "<URL>"]);
        }
        words.extend(self.allow_remote.then_some("--allow-remote"));
        words.extend(output.iter().map(String::as_str));

        let secrets: BTreeSet<_> = scenario.variants.iter().flat_map(|one| &one.secrets).collect();
        let settings: String = secrets.iter().map(|name| format!("{name}='<SECRET>' ")).collect();
        Ok(settings + &shlex::try_join(words)?)
    }
}
