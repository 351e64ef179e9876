use std::process::ExitCode;

use clap::Parser;
use starvelab_common::terminal;
use starvelab_diagnose::{Arguments, EXIT_CODES, Program, Verdict};

/// Name the line at which a running Tokio service is blocked, without stopping or changing it
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = format!(
    "{EXIT_CODES}\n`starvelab diagnose` is the same command, and also has --out and --serve."
))]
struct Cli {
    #[command(flatten)]
    arguments: Arguments,
}

fn main() -> ExitCode {
    let verdict = diagnose(&Cli::parse().arguments).unwrap_or_else(|error| {
        terminal::error(&error);
        Verdict::CannotJudge
    });
    ExitCode::from(verdict as u8)
}

fn diagnose(arguments: &Arguments) -> anyhow::Result<Verdict> {
    let watch = arguments.attach(Program::Diagnose, None)?;
    let report = arguments.wait_for_answer(&watch)?;
    arguments.print(&report)?;
    Ok(report.verdict)
}
