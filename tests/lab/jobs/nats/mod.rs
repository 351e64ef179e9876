//! Jobs on NATS JetStream, across processes.

mod access;
mod failures;
mod instances;

use std::process::Stdio;

use super::receiver::Receiver;
use crate::support::{Lab, Process, client, starvelab};

/// An instance that accepts jobs and delivers their webhooks, and renders none.
fn api(url: &str, receiver: &Receiver) -> Lab {
    Lab::start(&["--nats", url, "--job-workers", "0", "--allow-callback", &receiver.origin])
}

/// `starvelab worker`. Dropping it is `kill -9`.
struct Worker {
    _process: Process,
    metrics_url: String,
}

impl Worker {
    fn start(url: &str) -> Self {
        let mut command = starvelab();
        command.args(["worker", "--nats", url, "--control", "127.0.0.1:0"]);
        let mut process = Process::spawn(command.stdout(Stdio::piped()));
        let metrics_url = process.line(1).rsplit(' ').next().unwrap().to_owned();
        Self { _process: process, metrics_url }
    }

    /// How many jobs of this pattern it is rendering.
    async fn running(&self, pattern: &str) -> u32 {
        let metrics = client().get(&self.metrics_url).send().await.unwrap().text().await.unwrap();
        let series = format!("starvelab_jobs_running{{pattern=\"{pattern}\"}} ");
        metrics.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse().unwrap()
    }
}
