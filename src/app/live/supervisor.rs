//! Keeps at most one load process, and passes on what it says to every open page.

use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{broadcast, watch};
use tokio_util::task::AbortOnDropHandle;

use super::child::LoadRequest;
use super::choice::Choice;
use crate::app::clock::now_s;
use crate::measure::scenario::Variant;

/// A page that falls further behind than this many updates loses some.
const BACKLOG: usize = 64;

pub struct Supervisor {
    pub status: watch::Sender<Status>,
    /// The child's lines of JSON.
    pub updates: broadcast::Sender<String>,
    task: parking_lot::Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Clone, Default, Serialize)]
pub struct Status {
    /// The latest load. It stays after its end, since the server may still be suffering from it.
    pub play: Option<Arc<Play>>,
    running: bool,
    error: Option<String>,
}

#[derive(Serialize)]
pub struct Play {
    choice: Choice,
    ends_at_s: f64,
    #[serde(skip)]
    pub variant: Variant,
}

impl Supervisor {
    pub fn new() -> Self {
        Self {
            status: watch::Sender::default(),
            updates: broadcast::Sender::new(BACKLOG),
            task: Default::default(),
        }
    }

    /// Replaces the load that is running, if any.
    pub fn start(&self, request: LoadRequest, variant: Variant) {
        let play = Play {
            choice: request.choice.clone(),
            ends_at_s: now_s() + variant.duration().as_secs_f64(),
            variant,
        };
        self.status.send_replace(Status { play: Some(play.into()), running: true, error: None });
        let (status, updates) = (self.status.clone(), self.updates.clone());
        let task = tokio::spawn(async move {
            let outcome = supervise(&request, &updates).await;
            status.send_modify(|status| {
                status.running = false;
                status.error = outcome.err().map(|error| format!("{error:#}"));
            });
        });
        *self.task.lock() = Some(AbortOnDropHandle::new(task));
    }

    pub fn stop(&self) {
        self.task.lock().take();
        self.status.send_modify(|status| status.running = false);
    }
}

/// Dropping this future kills the process.
async fn supervise(
    request: &LoadRequest,
    updates: &broadcast::Sender<String>,
) -> anyhow::Result<()> {
    let mut child =
        spawn().context("cannot start the load (if starvelab was rebuilt, restart it)")?;
    // Kept open, since the child ends when its stdin closes.
    let mut stdin = child.stdin.take().expect("it is piped");
    let request = serde_json::to_string(request)? + "\n";
    stdin.write_all(request.as_bytes()).await?;

    let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
    while let Some(line) = lines.next_line().await? {
        updates.send(line).ok();
    }
    let ended = child.wait_with_output().await?;
    ensure!(
        ended.status.success(),
        "the load ended early ({}). {}",
        ended.status,
        String::from_utf8_lossy(&ended.stderr)
    );
    Ok(())
}

fn spawn() -> std::io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .arg("live-load")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
}
