//! The command line: one file for each subcommand.

mod burst;
mod process;
mod serve;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use console::style;

#[derive(Parser)]
#[command(version, about, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Serve>),
    Burst(burst::Burst),
    /// Print shell completions
    #[command(after_help = "Example:\n  starvelab completions zsh > ~/.zfunc/_starvelab")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a command that ran to its end came out. One that could not is an error, and exits with 2.
#[derive(Clone, Copy)]
enum Outcome {
    Held = 0,
    #[allow(dead_code)]
    Failed = 1,
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    match process::run(command.run()) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            process::note(format_args!(
                "{} {error:#}",
                style("error:").for_stderr().red().bold()
            ));
            ExitCode::from(2)
        }
    }
}

impl Command {
    async fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Serve(serve) => serve.run().await,
            Self::Burst(burst) => burst.run().await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "starvelab", &mut script);
                process::print(String::from_utf8(script)?)?;
                Ok(Outcome::Held)
            }
        }
    }
}
