//! The pool's flags, and the limits that follow from them.

use starvelab_common::flags::up_to;

/// Far below .NET's 32,767, so that a mistyped flag cannot exhaust the machine's threads.
const THREAD_CEILING: usize = 4096;

/// Flags of the .NET-style pool.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "The .NET-style pool (--executor dotnet)")]
#[group(id = "pool")]
pub struct Settings {
    /// Processors that the pool believes it has, as DOTNET_PROCESSOR_COUNT [default: 4]
    #[arg(long, env = "STARVELAB_PROCESSORS", value_name = "N", value_parser = up_to(THREAD_CEILING as u64))]
    pub processors: Option<usize>,

    /// Threads that start without delay, as ThreadPool.SetMinThreads [default: --processors]
    #[arg(long, env = "STARVELAB_MIN_THREADS", value_name = "N", value_parser = up_to(THREAD_CEILING as u64))]
    pub min_threads: Option<usize>,

    /// The most threads that the pool may have, as ThreadPool.SetMaxThreads [default: 4096]
    #[arg(long, env = "STARVELAB_MAX_THREADS", value_name = "N", value_parser = up_to(THREAD_CEILING as u64))]
    pub max_threads: Option<usize>,

    /// Timer queues in use; .NET has one for each processor [default: --processors]
    #[arg(long, env = "STARVELAB_TIMER_SHARDS", value_name = "N", value_parser = up_to(THREAD_CEILING as u64))]
    pub timer_shards: Option<usize>,

    /// Add no threads when pool threads block on a task (.Result), as before .NET 6
    #[arg(long, env = "STARVELAB_NO_COOPERATIVE", value_parser = clap::builder::BoolishValueParser::new())]
    pub no_cooperative: bool,
}

/// [`Settings`] with the defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Limits {
    pub processors: usize,
    pub min_threads: usize,
    pub max_threads: usize,
    pub timer_shards: usize,
    pub cooperative: bool,
}

impl Settings {
    /// Fixed, and not the machine's count, so that a lesson gives the same figures everywhere.
    pub fn processors(&self) -> usize {
        self.processors.unwrap_or(4)
    }

    pub fn limits(&self) -> anyhow::Result<Limits> {
        let processors = self.processors();
        let max_threads = self.max_threads.unwrap_or(THREAD_CEILING);
        let min_threads = self.min_threads.unwrap_or(processors.min(max_threads));
        anyhow::ensure!(
            min_threads <= max_threads,
            "--min-threads {min_threads} is above --max-threads {max_threads}"
        );
        Ok(Limits {
            processors,
            min_threads,
            max_threads,
            timer_shards: self.timer_shards.unwrap_or(processors),
            cooperative: !self.no_cooperative,
        })
    }
}
