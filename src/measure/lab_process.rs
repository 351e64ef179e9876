//! A fresh lab in a child process.

#![allow(clippy::disallowed_methods, reason = "no load runs while a lab starts or ends")]

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

const START_LIMIT: Duration = Duration::from_secs(30);
const ANY_PORT: &str = "127.0.0.1:0";

/// Variables for a lab, for the settings that must not show on its command line.
pub type LabEnvironment = Vec<(String, String)>;

/// Where a client on this machine finds a running lab.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabAddresses {
    pub server: SocketAddr,
    pub control: SocketAddr,
    pub token: Option<String>,
}

/// `starvelab serve` on free ports and scratch data. It ends when this is dropped, and also when
/// this process dies, because its stdin then closes.
pub struct LabProcess {
    pub addresses: LabAddresses,
    child: Child,
    flags: Vec<String>,
    environment: LabEnvironment,
    scratch: TempDir,
}

impl LabProcess {
    pub async fn start(flags: &[String], environment: &LabEnvironment) -> anyhow::Result<Self> {
        let scratch = TempDir::with_prefix("starvelab-").context("cannot make a scratch folder")?;
        let (child, addresses) = spawn(flags, environment, &scratch, ANY_PORT, ANY_PORT).await?;
        Ok(Self {
            addresses,
            child,
            flags: flags.to_vec(),
            environment: environment.clone(),
            scratch,
        })
    }

    pub async fn kill(&mut self) -> anyhow::Result<()> {
        self.child.kill().await.context("cannot kill the server")
    }

    /// Starts it again on the same ports and data.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        self.kill().await?;
        let (server, control) =
            (self.addresses.server.to_string(), self.addresses.control.to_string());
        (self.child, _) =
            spawn(&self.flags, &self.environment, &self.scratch, &server, &control).await?;
        Ok(())
    }

    /// An error with its log, if it has ended.
    pub fn ensure_running(&mut self) -> anyhow::Result<()> {
        match self.child.try_wait()? {
            Some(status) => {
                bail!("the server ended during the run ({status}): {}", end_of_log(&self.scratch))
            }
            None => Ok(()),
        }
    }
}

async fn spawn(
    flags: &[String],
    environment: &LabEnvironment,
    scratch: &TempDir,
    listen: &str,
    control: &str,
) -> anyhow::Result<(Child, LabAddresses)> {
    // The user's own settings would change the experiment, or aim it at their data.
    let inherited =
        std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("STARVELAB_"));
    let mut child = Command::new(std::env::current_exe()?)
        .args(["serve", "--supervised", "--listen", listen, "--control", control])
        .args(flags)
        .env_clear()
        .envs(inherited)
        .envs(environment.clone())
        .current_dir(scratch)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(std::fs::File::create(scratch.path().join("log"))?)
        .kill_on_drop(true)
        .spawn()
        .context("cannot start the server")?;

    let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
    match tokio::time::timeout(START_LIMIT, lines.next_line()).await {
        Ok(Ok(Some(addresses))) => Ok((child, serde_json::from_str(&addresses)?)),
        _ => bail!("the server did not start: {}", end_of_log(scratch)),
    }
}

fn end_of_log(scratch: &TempDir) -> String {
    let log = std::fs::read_to_string(scratch.path().join("log")).unwrap_or_default();
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(10)..].join("\n")
}
