//! What the listener answers, and to whom.

use std::net::IpAddr;

use serde::Serialize;

use super::host::HostHeader;
use crate::monitor::Monitor;

const LOOPBACK_ONLY: &str = "This page shows stacks, so it answers only loopback clients that ask \
    for localhost or an IP address. To change that, start the probe with allow_remote_diagnosis(true).";

pub(super) struct Page {
    pub status: &'static str,
    pub content_type: &'static str,
    pub body: String,
}

impl Page {
    pub async fn at(path: &str, monitor: &Monitor, trusted: bool) -> Self {
        match path {
            "/metrics" => Self::ok("text/plain; version=0.0.4", monitor.metrics_text()),
            "/diagnosis" if trusted => Self::json(&monitor.diagnosis()),
            "/tasks" if trusted => Self::json(&monitor.tasks().await),
            "/diagnosis" | "/tasks" => Self::error("403 Forbidden", LOOPBACK_ONLY),
            _ => Self::error("404 Not Found", "Try /diagnosis, /tasks or /metrics."),
        }
    }

    pub fn error(status: &'static str, why: &str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: format!("{why}\n") }
    }

    fn json(data: &impl Serialize) -> Self {
        Self::ok("application/json", serde_json::to_string_pretty(data).expect("plain data") + "\n")
    }

    fn ok(content_type: &'static str, body: String) -> Self {
        Self { status: "200 OK", content_type, body }
    }
}

pub(super) fn is_local(peer: IpAddr, host: Option<&[u8]>) -> bool {
    peer.to_canonical().is_loopback() && HostHeader::of(host) != HostHeader::OtherName
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_clients_that_name_no_site_are_local() {
        let local = |peer: &str, host: &str| is_local(peer.parse().unwrap(), Some(host.as_bytes()));
        assert!(local("127.0.0.1", "127.0.0.1:9464"));
        assert!(local("::ffff:127.0.0.1", "LOCALHOST"));
        assert!(local("::1", "[::1]:9464"));
        assert!(!local("192.0.2.7", "localhost"));
        assert!(!local("127.0.0.1", "site.example:9464"));
    }
}
