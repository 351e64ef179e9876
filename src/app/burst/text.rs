//! A burst's result for the terminal.

use std::fmt::{self, Display, Formatter};

use console::style;

use super::{BurstResult, Experiment, Style};
use crate::lab::executor::ExecutorKind;

const BAR_WIDTH: usize = 40;

impl Display for Experiment {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { items, delay_ms, limits, .. } = self;
        let waits = match self.style {
            Style::Result => "block on a timer",
            Style::Await => "await a timer",
            Style::Sleep => "sleep",
            Style::OffloadSleep => "await an offloaded sleep",
        };
        writeln!(
            f,
            "{}",
            style(format!("{items} items that each {waits} for {delay_ms} ms")).bold()
        )?;
        match self.executor {
            ExecutorKind::Tokio => write!(f, "on Tokio: workers {}", limits.processors),
            ExecutorKind::Dotnet => write!(
                f,
                "on the .NET-style pool: processors {}, minimum {}, timer shards {}, cooperative blocking {}",
                limits.processors,
                limits.min_threads,
                limits.timer_shards,
                if limits.cooperative { "on" } else { "off" }
            ),
        }
    }
}

impl Display for BurstResult {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}\n\n  {:>10}  items done  threads", self.experiment, "time")?;
        for row in &self.timeline {
            let bar = "█".repeat((row.threads * BAR_WIDTH).div_ceil(self.peak_threads.max(1)));
            let (at, done, threads) = (row.at_ms, row.items_done, row.threads);
            writeln!(f, "  {at:>7} ms  {done:>10}  {threads:>7}  {}", style(bar).cyan())?;
        }
        writeln!(f, "\n  total         {:>7} ms", self.total_ms)?;
        writeln!(f, "  ideal         {:>7} ms", self.ideal_ms)?;
        writeln!(f, "  ratio         {:>7.1} ×", style(self.ratio).bold())?;
        write!(f, "  peak threads  {:>7}", self.peak_threads)?;
        let raises = self
            .injections
            .iter()
            .map(|(rule, count)| format!("by {count} for {}", <&str>::from(*rule)));
        match raises.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => Ok(()),
            raises => write!(f, "    (the pool raised its thread goal {raises})"),
        }
    }
}
