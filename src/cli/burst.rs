use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use starvelab_common::flags::{duration, up_to};
use starvelab_pool as pool;

use super::{Outcome, process};
use crate::app::burst::{Experiment, Style};
use crate::lab::executor::ExecutorKind;

/// Queue many work items that each wait, and time how long a thread pool needs for them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starvelab burst
  starvelab burst --style await
  starvelab burst --processors 10 --min-threads 4 --timer-shards 5
  starvelab burst --style offload-sleep --executor tokio")]
pub struct Burst {
    /// The pool to run on; Tokio gets a worker for each of --processors
    #[arg(long, value_enum, default_value_t = ExecutorKind::Dotnet)]
    executor: ExecutorKind,

    /// How each item waits
    #[arg(long, value_enum, default_value_t = Style::Result)]
    style: Style,

    /// Work items to queue at once, up to 100000
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = up_to(100_000))]
    items: usize,

    /// How long each item waits, from 1ms to 60s
    #[arg(long, value_name = "DURATION", default_value = "200ms", value_parser = duration("1ms", "60s"))]
    delay: Duration,

    /// Print the result as JSON, with every change of the pool's thread goal (how many threads it lets run)
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    pool: pool::Settings,
}

impl Burst {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        let for_dotnet_only = pool::Settings { processors: None, ..self.pool.clone() };
        if self.executor == ExecutorKind::Tokio && for_dotnet_only != pool::Settings::default() {
            process::note("Of the pool's flags, only --processors applies to Tokio.");
        }
        let experiment = Experiment {
            executor: self.executor,
            style: self.style,
            items: self.items,
            delay_ms: self.delay.as_millis() as u64,
            limits: self.pool.limits()?,
        };

        let progress = ProgressBar::new(self.items as u64)
            .with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} items, {elapsed}")?);
        let measured = experiment.run(|| progress.inc(1)).await;
        progress.finish_and_clear();

        let measured = measured?;
        if self.json {
            process::print(serde_json::to_string(&measured)?)?;
        } else {
            process::print(measured)?;
        }
        Ok(Outcome::Success)
    }
}
