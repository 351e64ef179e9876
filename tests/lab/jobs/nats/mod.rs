//! Jobs on NATS JetStream, across processes.

mod access;
mod failures;
mod instances;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::receiver::Receiver;
use crate::support::{Lab, client, starvelab};

/// An instance that accepts jobs and delivers their webhooks, and renders none.
fn api(url: &str, receiver: &Receiver) -> Lab {
    Lab::start(&["--nats", url, "--job-workers", "0", "--allow-callback", &receiver.origin])
}

/// `starvelab worker`. Dropping it is `kill -9`.
struct Worker {
    process: Child,
    metrics_url: String,
}

impl Worker {
    fn start(url: &str) -> Self {
        let mut command = starvelab();
        command.args(["worker", "--nats", url, "--control", "127.0.0.1:0"]);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().nth(1);
        let line = line.expect("the worker did not start").unwrap();
        Self { process, metrics_url: line.rsplit(' ').next().unwrap().to_owned() }
    }

    /// How many jobs of this pattern it is rendering.
    async fn running(&self, pattern: &str) -> u32 {
        let metrics = client().get(&self.metrics_url).send().await.unwrap().text().await.unwrap();
        let series = format!("starvelab_jobs_running{{pattern=\"{pattern}\"}} ");
        metrics.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse().unwrap()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
