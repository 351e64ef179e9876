use anyhow::Context;
use url::Url;

use super::output::Output;
use super::progress::ProgressLine;
use super::{Outcome, process};
use crate::app::Config;
use crate::measure::report::terminal;
use crate::measure::scenario::{self, Subject, bundled};
use crate::measure::watch::ProbeClient;
use starvelab_load::Target;

/// Run scenarios, bundled or your own, and check their expectations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starvelab run blocking-pool
  starvelab run --all --out results
  starvelab run mine.toml --target http://127.0.0.1:3000 --probe http://127.0.0.1:9464

Exits with 0 if all held, 1 if an expectation failed, and 2 if a run could not be made.")]
pub struct Run {
    /// Names from `starvelab list`, or scenario files
    #[arg(value_name = "NAME|FILE", required_unless_present = "all", conflicts_with = "all")]
    scenarios: Vec<String>,

    /// Run every bundled scenario
    #[arg(long)]
    all: bool,

    /// Put this running server under load, and not a fresh lab
    #[arg(long, value_name = "URL", value_parser = super::HttpUrl)]
    target: Option<Url>,

    /// The target's probe or control address, for its CPU and diagnosis
    #[arg(long, value_name = "URL", requires = "target", value_parser = super::HttpUrl)]
    probe: Option<Url>,

    /// Allow a target that is not on loopback
    #[arg(long)]
    allow_remote: bool,

    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn bundled(name: &str, output: Output) -> Self {
        Self {
            scenarios: vec![name.into()],
            all: false,
            target: None,
            probe: None,
            allow_remote: false,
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
        process::unless_interrupted(async {
            let subject = self.subject().await?;
            self.output.prepare()?;
            let (mut results, mut outcome) = (Vec::new(), Outcome::Success);
            for (index, scenario) in scenarios.iter().enumerate() {
                let mut progress = ProgressLine::begin(scenario);
                let mut result = scenario::run(scenario, subject.as_ref(), &mut progress).await?;
                result.command =
                    self.command(self.scenarios.get(index).unwrap_or(&scenario.name))?;
                outcome = outcome.max(self.output.deliver(&result, scenarios.len() > 1)?);
                results.push(result);
            }
            match &results[..] {
                [only] => only.next.iter().try_for_each(|next| {
                    self.output
                        .tell(format_args!("Next:   starvelab run {}", shlex::try_quote(next)?))
                })?,
                several => self.output.tell(format_args!("\n{}", terminal::summary(several)))?,
            }
            Ok(outcome)
        })
        .await
    }

    async fn subject(&self) -> anyhow::Result<Option<Subject>> {
        let Some(url) = &self.target else {
            return Ok(None);
        };
        anyhow::ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "--target takes no user, password or query; put those in the scenario's `headers` and `url`"
        );
        let target = Target::resolve(url, self.allow_remote).await.context("--target")?;
        let probe = match &self.probe {
            Some(url) => Some(ProbeClient::connect(url, self.allow_remote).await?),
            None => None,
        };
        Ok(Some(Subject { target, base_path: url.path().trim_end_matches('/').into(), probe }))
    }

    /// The command that repeats one scenario of this run. The probe's token is left out.
    fn command(&self, scenario: &str) -> anyhow::Result<String> {
        let probe = self.probe.as_ref().map(|url| url.origin().ascii_serialization());
        let mut words = vec!["starvelab", "run", scenario];
        words.extend(self.target.iter().flat_map(|url| ["--target", url.as_str()]));
        words.extend(probe.iter().flat_map(|url| ["--probe", url]));
        words.extend(self.allow_remote.then_some("--allow-remote"));
        Ok(shlex::try_join(words)?)
    }
}
