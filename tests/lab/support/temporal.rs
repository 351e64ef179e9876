use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Process, eventually, finish};

/// `temporal server start-dev` on a free port, with its data in memory. Dropping it is `kill -9`.
pub struct Temporal {
    pub address: String,
    _process: Process,
}

impl Temporal {
    pub async fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let process = Process::spawn(
            Command::new("temporal")
                .args(["server", "start-dev", "--headless", "--ip=127.0.0.1"])
                .arg(format!("--port={}", address.port()))
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        );
        let temporal = Self { address: address.to_string(), _process: process };
        let answers =
            async || (finish(&mut temporal.cli("workflow count")).code == Some(0)).then_some(());
        eventually("Temporal is up", answers).await;
        temporal
    }

    /// The events of a workflow, as Temporal's own tool shows them.
    pub fn history(&self, id: &str) -> Vec<Value> {
        let shown = finish(self.cli("workflow show --output json --workflow-id").arg(id));
        serde_json::from_value(shown.exited_with(0).json()["events"].take()).unwrap()
    }

    fn cli(&self, arguments: &str) -> Command {
        let mut command = Command::new("temporal");
        command.args(["--address", &self.address]).args(arguments.split(' '));
        command
    }
}
