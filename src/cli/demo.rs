use super::Outcome;
use super::output::Output;
use super::run::Run;
use crate::lab::postgres::DatabaseFlag;

/// Starve a real server, fix it in two ways, and explain what happened (about 30 s)
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starvelab demo
  starvelab demo --json | jq '.variants[] | {name, cpu_percent}'")]
pub struct Demo {
    #[command(flatten)]
    database: DatabaseFlag,

    /// Allow a --database that is not on loopback
    #[arg(long)]
    allow_remote: bool,

    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        Run::bundled("incident", self.database, self.allow_remote, self.output).run().await
    }
}
