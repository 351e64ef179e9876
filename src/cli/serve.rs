use std::pin::pin;

use console::style;
use tokio::io::{self, AsyncReadExt};

use super::{Outcome, process};
use crate::app::{Config, Servers};
use crate::lab::executor::ExecutorKind;
use crate::measure::LabAddresses;

/// Run the lab's server, to starve it with curl, k6 or its page in the browser
#[derive(clap::Args)]
#[command(mut_args = |flag| flag.hide_env(true), after_help = "Every flag can also be set in the environment: --max-hold is STARVELAB_MAX_HOLD.

Examples:
  starvelab serve
  starvelab serve --workers 2 --max-hold 10s
  STARVELAB_LISTEN=127.0.0.1:3000 starvelab serve")]
pub struct Serve {
    #[command(flatten)]
    config: Config,

    /// Print the addresses as JSON and stop when stdin closes, so as never to outlive the parent
    #[arg(long, hide = true)]
    supervised: bool,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        let mut interrupted = pin!(process::interrupted()?);
        if self.config.executor == ExecutorKind::Tokio && self.config.pool != Default::default() {
            process::note("The flags of the .NET-style pool do nothing without --executor dotnet.");
        }
        // A NATS cluster that has no leader can hold up the start for half a minute.
        let servers = tokio::select! {
            () = &mut interrupted => return Ok(Outcome::Success),
            started = Servers::start(&self.config) => started?,
        };
        if self.supervised {
            process::print(serde_json::to_string(&servers.addresses)?)?;
        } else {
            process::print(welcome(&servers.addresses, self.config.workers))?;
        }

        tokio::spawn(process::give_back_free_memory());
        let mut stdin = io::stdin();
        tokio::select! {
            () = interrupted => {}
            _ = stdin.read_u8(), if self.supervised => {}
        }
        servers.stop().await;
        Ok(Outcome::Success)
    }
}

fn welcome(addresses: &LabAddresses, workers: usize) -> String {
    let LabAddresses { server, control, token } = addresses;
    let token = token.as_ref().map(|token| format!("?token={token}")).unwrap_or_default();
    // Enough to outrun a pool that grows, and no more than curl sends at once. The first block
    // may stall I/O while other workers are still free, so the health check waits for the second.
    let requests = (workers * 8).clamp(100, 300);
    let heading = |text| style(text).bold();
    format!(
        "{}
  server     http://{server}
  live page  http://{control}/{token}
  API docs   http://{control}/docs/{token}
  metrics    http://{control}/metrics

{}
  curl -Z --parallel-immediate --parallel-max {requests} --max-time 20 'http://{server}/orders/blocking/[1-{requests}]?latency=2s' >/dev/null 2>&1 &
  sleep 3; curl --max-time 2 'http://{server}/healthz'

{}
  curl -s 'http://{control}/diagnosis{token}' | head -n 20
  curl -X POST 'http://{control}/reset{token}'",
        heading("starvelab is serving. Ctrl-C stops it."),
        heading("Starve it from another terminal, and watch the health check time out:"),
        heading("Then see the diagnosis, and end the requests that hang:"),
    )
}
