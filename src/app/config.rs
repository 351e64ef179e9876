//! The flags of `serve`. A scenario's `[server]` table sets the same ones.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, Command};
use starvelab_common::flags::{address, duration, up_to};
use {starvelab_jobs as jobs, starvelab_pool as pool};

use crate::lab::executor::ExecutorKind;
use crate::lab::postgres;
use crate::lessons;

#[derive(Clone, Debug, Args)]
pub struct Config {
    /// Address of the example API, to put under load
    #[arg(long, env = "STARVELAB_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    pub listen: SocketAddr,

    /// Address of the browser dashboard, metrics and diagnosis
    #[arg(long, env = "STARVELAB_CONTROL", value_name = "ADDRESS", default_value = "127.0.0.1:9464", value_parser = address)]
    pub control: SocketAddr,

    /// Tokio worker threads, up to 256
    #[arg(long, env = "STARVELAB_WORKERS", value_name = "N", default_value_t = 4, value_parser = up_to(256))]
    pub workers: usize,

    /// What runs the handlers: tokio, or dotnet for a pool that grows as .NET's does
    #[arg(long, env = "STARVELAB_EXECUTOR", value_name = "NAME", value_enum, hide_possible_values = true, default_value_t = ExecutorKind::Tokio)]
    pub executor: ExecutorKind,

    /// End a request that has hung for this long, up to 1h
    #[arg(long, env = "STARVELAB_MAX_HOLD", value_name = "DURATION", default_value = "30s", value_parser = duration("1ms", "1h"))]
    pub max_hold: Duration,

    /// Access token for --control, needed when that is not a loopback address [default: a new random one]
    #[arg(long, env = "STARVELAB_TOKEN", hide_env_values = true, value_parser = token)]
    pub token: Option<String>,

    /// Size of Tokio's blocking pool, up to 4096
    #[arg(long, env = "STARVELAB_BLOCKING_THREADS", value_name = "N", default_value_t = 512, value_parser = up_to(4096), help_heading = lessons::HELP_HEADING)]
    pub blocking_threads: usize,

    /// Queries that the database runs at once; the rest queue [default: no limit]
    #[arg(long, env = "STARVELAB_BACKEND_CAPACITY", value_name = "N", value_parser = up_to(100_000), help_heading = lessons::HELP_HEADING)]
    pub backend_capacity: Option<usize>,

    /// How long /reports/background-queue gets to finish at shutdown, up to 1h
    #[arg(long, env = "STARVELAB_DRAIN", value_name = "DURATION", default_value = "2s", value_parser = duration("0s", "1h"), help_heading = lessons::HELP_HEADING)]
    pub drain: Duration,

    #[command(flatten)]
    pub lessons: lessons::Settings,

    #[command(flatten)]
    pub postgres: postgres::Settings,

    #[command(flatten)]
    pub pool: pool::Settings,

    #[command(flatten)]
    pub jobs: jobs::JobsConfig,

    #[command(flatten)]
    pub webhooks: jobs::WebhookConfig,
}

impl Config {
    /// A parser of these flags alone, which ignores the environment.
    pub fn parser() -> Command {
        let command = Self::augment_args(Command::new("serve")).no_binary_name(true);
        command.mut_args(|flag| flag.env(None))
    }
}

fn token(text: &str) -> Result<String, &'static str> {
    let fits_a_url = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if text.len() < 8 || !fits_a_url {
        return Err("expected at least 8 letters, digits, `-` or `_`");
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `serve --help` says so once, and not beside each flag.
    #[test]
    fn every_flag_has_an_environment_variable_named_after_it() {
        for flag in Config::augment_args(Command::new("serve")).get_arguments() {
            let name = flag.get_long().unwrap().replace('-', "_").to_uppercase();
            assert_eq!(flag.get_env(), Some(format!("STARVELAB_{name}").as_ref()));
        }
    }
}
