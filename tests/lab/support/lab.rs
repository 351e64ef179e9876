use std::process::{Command, ExitStatus, Stdio};

use starvelab::internals::LabAddresses;
use tempfile::TempDir;

use super::inspection::inspectable;
use super::{Process, client, eventually, starvelab};

/// `starvelab serve` on free ports, in a folder of its own.
pub struct Lab {
    pub addresses: LabAddresses,
    pub client: reqwest::Client,
    process: Process,
    folder: TempDir,
}

impl Lab {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_with(starvelab().arg("serve").args(flags))
    }

    /// `serve` is a command line that ends in `serve` and its flags.
    pub fn start_with(serve: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        for address in ["STARVELAB_LISTEN", "STARVELAB_CONTROL"] {
            if serve.get_envs().all(|(name, _)| name != address) {
                serve.env(address, "127.0.0.1:0");
            }
        }
        serve.arg("--supervised").current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Process::spawn(inspectable(serve));
        let addresses = serde_json::from_str(&process.line(0)).unwrap();
        Self { addresses, client: client(), process, folder }
    }

    pub fn webhook_secret(&self) -> String {
        std::fs::read_to_string(self.folder.path().join(".starvelab/webhook-secret")).unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.addresses.server)
    }

    pub fn control(&self, path: &str) -> String {
        format!("http://{}{path}", self.addresses.control)
    }

    pub async fn get(&self, url: String) -> reqwest::Response {
        self.client.get(url).send().await.unwrap()
    }

    pub async fn metrics(&self) -> String {
        self.get(self.control("/metrics")).await.text().await.unwrap()
    }

    /// Waits until `/metrics` has this very line, such as `starvelab_workers 4`.
    pub async fn wait_for_metric(&self, line: &str) {
        let shows_it =
            async || self.metrics().await.lines().any(|shown| shown == line).then_some(());
        eventually(&format!("/metrics shows `{line}`"), shows_it).await;
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Sends a signal such as `TERM` or `KILL`, and waits for the process to end.
    pub async fn end_with(&mut self, signal: &str) -> ExitStatus {
        self.process.end_with(signal).await
    }
}
