//! The flags of `serve`. A scenario's `[server]` table sets the same ones.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use crate::executor::Kind;
use crate::jobs;
use crate::pool;

const LONGEST_HOLD: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, clap::Args)]
pub struct Config {
    /// Address of the subject, the server that starves
    #[arg(long, env = "STARVELAB_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    pub listen: SocketAddr,

    /// Address of the metrics, the diagnosis and the live page
    #[arg(long, env = "STARVELAB_CONTROL", value_name = "ADDRESS", default_value = "127.0.0.1:9464", value_parser = address)]
    pub control: SocketAddr,

    /// Token for a control address that is not loopback [default: a new random one]
    #[arg(long, env = "STARVELAB_TOKEN", hide_env_values = true, value_parser = token)]
    pub token: Option<String>,

    /// What runs the handlers; with dotnet, Tokio's workers do only the socket I/O
    #[arg(long, env = "STARVELAB_EXECUTOR", value_enum, default_value_t = Kind::Tokio)]
    pub executor: Kind,

    /// Tokio worker threads, up to 256
    #[arg(long, env = "STARVELAB_WORKERS", value_name = "N", default_value_t = 4, value_parser = up_to(256))]
    pub workers: usize,

    /// Size of Tokio's blocking pool, up to 4096
    #[arg(long, env = "STARVELAB_BLOCKING_THREADS", value_name = "N", default_value_t = 512, value_parser = up_to(4096))]
    pub blocking_threads: usize,

    /// Calls that the `limited` style runs at once, up to 4096
    #[arg(long, env = "STARVELAB_BULKHEAD", value_name = "N", default_value_t = 32, value_parser = up_to(4096))]
    pub bulkhead: usize,

    /// Threads that the bounded offload of CPU-bound work uses, up to 256
    #[arg(long, env = "STARVELAB_CPU_THREADS", value_name = "N", default_value_t = 2, value_parser = up_to(256))]
    pub cpu_threads: usize,

    /// Queries that the backend works on at once [default: no limit]
    #[arg(long, env = "STARVELAB_BACKEND_CAPACITY", value_name = "N", value_parser = up_to(100_000))]
    pub backend_capacity: Option<usize>,

    /// When a deliberate hang lets go, up to 1h
    #[arg(long, env = "STARVELAB_MAX_HOLD", value_name = "DURATION", default_value = "30s", value_parser = up_to_an_hour)]
    pub max_hold: Duration,

    /// How long the background queue gets to empty at shutdown, up to 1h
    #[arg(long, env = "STARVELAB_DRAIN", value_name = "DURATION", default_value = "2s", value_parser = up_to_an_hour)]
    pub drain: Duration,

    #[command(flatten)]
    pub pool: pool::Settings,

    #[command(flatten)]
    pub jobs: jobs::Config,

    #[command(flatten)]
    pub webhooks: jobs::WebhookConfig,
}

/// Parses a count from 1 to `max`.
pub fn up_to(max: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=max)
}

#[expect(clippy::disallowed_methods, reason = "flags are read before any runtime starts")]
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(Iterator::min);
    found.ok_or_else(|| "expected a host and a port, such as 127.0.0.1:8080".into())
}

fn token(text: &str) -> Result<String, &'static str> {
    let fits_a_url = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if text.len() < 8 || !fits_a_url {
        return Err("expected at least 8 letters, digits, `-` or `_`");
    }
    Ok(text.to_owned())
}

fn up_to_an_hour(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .ok()
        .filter(|hold| !hold.is_zero() && *hold <= LONGEST_HOLD)
        .ok_or("expected a duration such as 30s, above zero and up to 1h")
}
