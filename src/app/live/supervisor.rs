//! Keeps at most one load process, and passes on what it says to every open page.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, broadcast, watch};
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::choice::Choice;
use super::played::Played;
use super::protocol::{LoadRequest, Update};
use crate::app::clock::now_s;
use crate::measure::LabAddresses;

/// A page that falls further behind than this many updates loses some.
const BACKLOG: usize = 64;
/// A load is stopped this long after it should have ended. Its last requests need less.
const OVERTIME: Duration = Duration::from_secs(60);
/// How long a stopped process gets to report its figures and delete its lab's data.
const STOP_LIMIT: Duration = Duration::from_secs(10);

pub struct Supervisor {
    pub status: watch::Sender<Status>,
    /// Those of the child's lines that are for the pages.
    pub updates: broadcast::Sender<String>,
    pub played: watch::Sender<Played>,
    /// Dropping it stops the latest load.
    latest: parking_lot::Mutex<Option<DropGuard>>,
    /// Held while a process runs, so that the next one starts only after its end.
    turn: Mutex<()>,
}

#[derive(Clone, Default, Serialize)]
pub struct Status {
    /// The latest load. It stays after its end, since pages go on showing it.
    pub play: Option<Play>,
    pub running: bool,
    error: Option<String>,
    /// The lab of the scenario that is running, once it has started.
    #[serde(skip)]
    pub fresh_lab: Option<LabAddresses>,
}

#[derive(Clone, Serialize)]
pub struct Play {
    pub choice: Choice,
    ends_at_s: f64,
}

impl Supervisor {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            status: watch::Sender::default(),
            updates: broadcast::Sender::new(BACKLOG),
            played: watch::Sender::default(),
            latest: Default::default(),
            turn: Mutex::default(),
        })
    }

    /// Replaces the load that is running, if any.
    pub fn start(self: &Arc<Self>, request: LoadRequest, duration: Duration) {
        let stop = CancellationToken::new();
        *self.latest.lock() = Some(stop.clone().drop_guard());
        let this = self.clone();
        tokio::spawn(async move {
            let _turn = this.turn.lock().await;
            let outcome = this.play(&request, duration, &stop).await;
            // Pages go straight from one load to the one that replaces it.
            let is_replaced = stop.is_cancelled() && this.latest.lock().is_some();
            if !is_replaced {
                let play = this.status.borrow().play.clone();
                let error = outcome.err().map(|error| format!("{error:#}"));
                this.status.send_replace(Status { play, error, ..Status::default() });
            }
        });
    }

    /// Ends once the process has.
    pub async fn stop(&self) {
        self.latest.lock().take();
        drop(self.turn.lock().await);
    }

    async fn play(
        &self,
        request: &LoadRequest,
        duration: Duration,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        if stop.is_cancelled() {
            return Ok(());
        }
        let ends_at_s = now_s() + duration.as_secs_f64();
        let play = Some(Play { choice: request.choice.clone(), ends_at_s });
        self.status.send_replace(Status { play, running: true, ..Status::default() });
        self.played.send_modify(|played| played.record(&request.choice, Default::default()));

        let mut child =
            spawn().context("cannot start the load (if starvelab was rebuilt, restart it)")?;
        let mut stdin = child.stdin.take().expect("it is piped");
        stdin.write_all((serde_json::to_string(request)? + "\n").as_bytes()).await?;
        let stopping = async {
            stop.run_until_cancelled(sleep(duration + OVERTIME)).await;
            drop(stdin);
            sleep(STOP_LIMIT).await;
        };
        tokio::select! {
            outcome = self.follow(&mut child, &request.choice) => outcome,
            () = stopping => {
                child.kill().await?;
                bail!("the load did not stop within {STOP_LIMIT:?}, and was killed")
            }
        }
    }

    async fn follow(&self, child: &mut Child, choice: &Choice) -> anyhow::Result<()> {
        let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        while let Some(line) = lines.next_line().await? {
            match serde_json::from_str(&line)? {
                Update::FreshLab(lab) => self.status.send_modify(|all| all.fresh_lab = Some(lab)),
                Update::Figures(result) => {
                    self.played.send_modify(|all| all.record(choice, *result))
                }
                _ => drop(self.updates.send(line)),
            }
        }
        let mut log = String::new();
        child.stderr.take().expect("it is piped").read_to_string(&mut log).await?;
        let status = child.wait().await?;
        ensure!(status.success(), "the load ended early ({status}). {log}");
        Ok(())
    }
}

/// The process ends when its stdin closes. Killed, it could not delete its lab's data.
fn spawn() -> std::io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .arg("live-load")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
}
