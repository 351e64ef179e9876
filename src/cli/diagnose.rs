use std::net::SocketAddr;
use std::path::PathBuf;

use starvelab_common::flags::address;
use starvelab_diagnose::{Arguments, EXIT_CODES, Program, Verdict, Watch};
use tokio::task::spawn_blocking;

use super::{Outcome, process};
use crate::app::diagnose;
use crate::app::lesson_source::is_in_a_lesson;
use crate::measure::report::files;

/// Name the line at which a running Tokio service is blocked, without stopping or changing it
#[derive(clap::Args)]
#[command(after_help = format!("Examples:
  starvelab diagnose 4242
  starvelab diagnose my-service --for 30s --out incident
  starvelab diagnose my-service --serve 127.0.0.1:9464

{EXIT_CODES}"))]
pub struct Diagnose {
    #[command(flatten)]
    arguments: Arguments,

    /// Also write diagnosis.json and report.html to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Go on watching, and serve /metrics, /diagnosis and a live page here
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    serve: Option<SocketAddr>,
}

impl Diagnose {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        let Self { arguments, out, serve } = self;
        let watch = arguments.attach(Program::Starvelab, Some(is_in_a_lesson))?;
        let folder = out.as_deref().map(|out| files::prepare(Some(out))).transpose()?;
        if let Some(address) = serve {
            start_serving(&watch, address)?;
        }
        let waiting = spawn_blocking(move || {
            let report = match serve {
                Some(_) => arguments.wait_until_stopped(&watch),
                None => arguments.wait_for_answer(&watch),
            };
            (arguments, report)
        });
        let (arguments, report) = waiting.await?;
        let report = report?;

        // A closed terminal must not cost the files, nor a full disk the text.
        let written = folder.map(|folder| diagnose::write_report(&report, folder)).transpose();
        arguments.print(&report)?;
        if let Some(page) = written? {
            process::note(format_args!("\nReport: {}", page.display()));
        }
        Ok(match report.verdict {
            Verdict::NothingFound => Outcome::Success,
            Verdict::Findings => Outcome::Failed,
            Verdict::CannotJudge => Outcome::Invalid,
        })
    }
}

fn start_serving(watch: &Watch, address: SocketAddr) -> anyhow::Result<()> {
    let (address, token) = diagnose::serve(watch.clone(), address)?;
    let token = token.map(|token| format!("?token={token}")).unwrap_or_default();
    let snapshot = watch.snapshot();
    process::note(format_args!(
        "Watching process {} ({}) until it exits. Ctrl-C stops the watch.
  live page  http://{address}/{token}
  diagnosis  http://{address}/diagnosis{token}
  metrics    http://{address}/metrics
",
        snapshot.process.pid, snapshot.process.name
    ));
    if snapshot.workers.is_empty() {
        process::note(
            "No worker can be seen so far, so the metrics have none. The page says why.\n",
        );
    }
    Ok(())
}
