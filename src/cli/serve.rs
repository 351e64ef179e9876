use clap::CommandFactory;
use console::style;
use tokio::io::{self, AsyncReadExt};

use super::{Cli, Outcome, process};
use crate::live::Flags;
use crate::server::{Addresses, Config, Server};

/// Run the lab's server, to starve it with curl, k6 or the live page
#[derive(clap::Args)]
#[command(after_help = "Examples:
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
        let interrupted = process::interrupted()?;
        let server = Server::start(&self.config, flags()).await?;
        if self.supervised {
            process::print(serde_json::to_string(&server.addresses)?)?;
        } else {
            process::print(welcome(&server.addresses, self.config.workers))?;
        }

        let mut stdin = io::stdin();
        tokio::select! {
            () = interrupted => {}
            _ = stdin.read_u8(), if self.supervised => {}
        }
        server.stop().await;
        Ok(Outcome::Held)
    }
}

/// The command line once more, since `Config` does not know its fields' flags by name.
fn flags() -> Flags {
    let matches = Cli::command().get_matches();
    Flags::new(matches.subcommand_matches("serve").expect("this command"))
}

fn welcome(addresses: &Addresses, workers: usize) -> String {
    let Addresses {
        subject,
        control,
        token,
    } = addresses;
    let token = token
        .as_ref()
        .map(|token| format!("?token={token}"))
        .unwrap_or_default();
    // Enough to outrun a pool that grows, and no more than curl sends at once.
    let requests = (workers * 4).clamp(64, 300);
    let heading = |text| style(text).bold();
    format!(
        "{}
  subject    http://{subject}
  live page  http://{control}/{token}
  API docs   http://{control}/docs/{token}
  metrics    http://{control}/metrics

{}
  curl -sZ --parallel-immediate --parallel-max {requests} --max-time 9 'http://{subject}/orders/blocking/[1-{requests}]?latency=8s' >/dev/null &
  sleep 1; curl --max-time 2 'http://{subject}/healthz'

{}
  curl 'http://{control}/diagnosis{token}'
  curl -X POST 'http://{control}/reset{token}'",
        heading("starvelab is serving. Ctrl-C stops it."),
        heading("Starve it from another terminal, and watch the health check time out:"),
        heading("Then ask why, and let it go:"),
    )
}
