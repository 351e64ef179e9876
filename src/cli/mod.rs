//! The command line: one file for each subcommand.

mod burst;
mod check;
mod demo;
mod diagnose;
mod list;
mod live_load;
mod outcome;
mod output;
mod process;
mod progress;
mod run;
mod serve;
mod url;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::outcome::Outcome;
use self::url::HttpUrl;
use crate::measure::scenario::ScenarioFile;

#[derive(Parser)]
#[command(version, about, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Diagnose(diagnose::Diagnose),
    Serve(Box<serve::Serve>),
    Worker(worker::Worker),
    /// List the bundled scenarios
    List,
    Run(Box<run::Run>),
    Check(Box<check::Check>),
    Burst(burst::Burst),
    /// Send the live page's load; `serve` runs this
    #[command(hide = true)]
    LiveLoad,
    /// Print the JSON Schema of scenario files, for an editor
    #[command(after_help = "Example:\n  starvelab schema > scenario.schema.json")]
    Schema,
    /// Print shell completions
    #[command(after_help = "Example:\n  starvelab completions zsh > ~/.zfunc/_starvelab")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let matches = command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match process::run(cli.command.run()) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            starvelab_common::terminal::error(&error);
            ExitCode::from(Outcome::Invalid as u8)
        }
    }
}

/// The parser. An empty variable counts as not set, since that is how compose passes `${NAME:-}`.
fn command() -> clap::Command {
    let unless_empty = |flag: clap::Arg| match flag.get_env().and_then(std::env::var_os) {
        Some(value) if value.is_empty() => flag.env(None),
        _ => flag,
    };
    Cli::command().mut_subcommands(|subcommand| subcommand.mut_args(unless_empty))
}

impl Command {
    async fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Demo(demo) => demo.run().await,
            Self::Diagnose(diagnose) => diagnose.run().await,
            Self::Serve(serve) => serve.run().await,
            Self::Check(check) => check.run().await,
            Self::Worker(worker) => worker.run().await,
            Self::Burst(burst) => burst.run().await,
            Self::List => list::run(),
            Self::LiveLoad => live_load::run().await,
            Self::Run(run) => run.run().await,
            Self::Schema => {
                process::print(serde_json::to_string_pretty(&schemars::schema_for!(
                    ScenarioFile
                ))?)?;
                Ok(Outcome::Success)
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "starvelab", &mut script);
                process::print(String::from_utf8(script)?)?;
                Ok(Outcome::Success)
            }
        }
    }
}
