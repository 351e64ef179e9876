use super::Outcome;
use super::output::Output;
use super::run::Run;

/// Starve a real server, fix it in two ways, and explain what happened (about 30 s)
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starvelab demo
  starvelab demo --json | jq '.variants[] | {name, cpu_percent}'")]
pub struct Demo {
    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        Run::bundled("incident", self.output).run().await
    }
}
