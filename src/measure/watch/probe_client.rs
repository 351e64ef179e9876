//! A client of the lab's control port, or of the probe in a user's service.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use starvelab_probe::Diagnosis;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Scrape;
use crate::measure::LabAddresses;
use starvelab_load::{Client, RequestTemplate, Target};

/// The most that a lab's `/slow-backend` adds to a query.
pub const MAX_SLOWDOWN: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 32 * 1024 * 1024;

#[derive(Clone)]
pub struct ProbeClient {
    client: Arc<Client>,
    authorization: Option<String>,
}

impl ProbeClient {
    pub fn local(address: SocketAddr) -> Self {
        Self { client: Arc::new(Client::new(Target::local(address))), authorization: None }
    }

    /// A lab on this machine, which may be listening on every interface.
    pub fn of_lab(lab: &LabAddresses) -> Self {
        Self {
            authorization: lab.token.as_ref().map(|token| format!("Bearer {token}")),
            ..Self::local(lab.control)
        }
    }

    /// `url` may carry a `?token=`, as `serve` prints it.
    pub async fn connect(url: &Url, allow_remote: bool) -> anyhow::Result<Self> {
        let target = Target::resolve(url, allow_remote).await.context("--probe")?;
        let token = url.query_pairs().find(|(name, _)| name == "token");
        let authorization = token.map(|(_, token)| format!("Bearer {token}"));
        let probe = Self { client: Arc::new(Client::new(target)), authorization };
        probe
            .diagnosis()
            .await
            .context("--probe must be the address of a probe, or the lab's control address")?;
        Ok(probe)
    }

    pub async fn metrics(&self) -> anyhow::Result<Scrape> {
        Ok(Scrape(String::from_utf8(self.call("GET", "/metrics").await?)?))
    }

    pub async fn diagnosis(&self) -> anyhow::Result<Diagnosis> {
        Ok(serde_json::from_slice(&self.call("GET", "/diagnosis").await?)?)
    }

    pub async fn post(&self, path: &str) -> anyhow::Result<()> {
        self.call("POST", path).await.map(drop)
    }

    /// Whether this is a lab's control port, and not a probe in some other service.
    pub async fn is_lab(&self) -> anyhow::Result<bool> {
        Ok(self.metrics().await?.0.contains("\nstarvelab_offloads_running "))
    }

    /// Gives the subject a while to get over a load. Only a lab is told to let go.
    pub async fn settle(&self) -> anyhow::Result<()> {
        if self.is_lab().await? {
            self.post("/reset").await?;
        }
        let deadline = Instant::now() + TIMEOUT;
        while !self.diagnosis().await?.findings.is_empty() && Instant::now() < deadline {
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    async fn call(&self, method: &str, path: &str) -> anyhow::Result<Vec<u8>> {
        let authority = self.client.target.authority.as_str();
        let authorization = self.authorization.as_deref().map(|value| ("authorization", value));
        let headers = [("host", authority)].into_iter().chain(authorization);
        let request = RequestTemplate::new(method, path, headers, Bytes::new())?.build(0);

        let (mut body, too_large) = (Vec::new(), CancellationToken::new());
        let keep = |data: &[u8]| match body.len() + data.len() {
            ..=MAX_REPLY_BYTES => body.extend_from_slice(data),
            _ => too_large.cancel(),
        };
        let sending = timeout(TIMEOUT, self.client.send(&request, keep));
        let reply = too_large.run_until_cancelled(sending).await;
        let call = format!("{method} {authority}{path}");
        let head = reply
            .filter(|_| !too_large.is_cancelled())
            .with_context(|| format!("{call} answered with more than {MAX_REPLY_BYTES} bytes"))?
            .with_context(|| format!("{call} timed out"))?
            .map_err(|failure| anyhow!("{call}: {failure}"))?;
        ensure!(head.status != 401, "{call} needs the lab's token: add `?token=…` to the URL");
        ensure!(head.status.is_success(), "{call} answered {}", head.status);
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_reply_without_end_is_refused_for_its_size() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let probe = ProbeClient::local(listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy(&mut tokio::io::repeat(0), &mut stream).await
        });
        assert!(probe.post("/").await.unwrap_err().to_string().contains("with more than"));
    }
}
