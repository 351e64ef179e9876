use std::process::Command;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::{Lab, starvelab};

pub fn diagnose(process: impl ToString) -> Command {
    let mut command = starvelab();
    command.arg("diagnose").arg(process.to_string());
    command
}

/// Sends requests, which last for as long as their connections are kept.
pub async fn send(lab: &Lab, path: &str, count: usize) -> Vec<TcpStream> {
    let mut connections = Vec::new();
    for _ in 0..count {
        let mut connection = TcpStream::connect(lab.addresses.server).await.unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n");
        connection.write_all(request.as_bytes()).await.unwrap();
        connections.push(connection);
    }
    connections
}

/// The code at each line that a finding names.
pub fn named_code(findings: &Value) -> Vec<String> {
    let code = |finding: &Value| {
        let text = std::fs::read_to_string(finding["file"].as_str()?).ok()?;
        Some(text.lines().nth(finding["line"].as_u64()? as usize - 1)?.to_owned())
    };
    findings.as_array().unwrap().iter().filter_map(code).collect()
}
