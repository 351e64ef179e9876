//! A client of the lab's control port, or of the probe in a user's service.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::Method;
use starvelab_load::Target;
use starvelab_probe::Diagnosis;
use url::Url;

use super::exposition::Scrape;
use crate::measure::lab_process::LabAddresses;

/// The most that a lab's `/slow-backend` adds to a query.
pub const MAX_SLOWDOWN: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_STREAM: Duration = Duration::from_secs(3600);
const MAX_REPLY_BYTES: usize = 32 * 1024 * 1024;

#[derive(Clone)]
pub struct ProbeClient {
    pub(super) address: SocketAddr,
    origin: String,
    token: Option<String>,
    client: reqwest::Client,
}

impl ProbeClient {
    /// A lab on this machine, which may be listening on every interface.
    pub fn of_lab(lab: &LabAddresses) -> anyhow::Result<Self> {
        let url = format!("http://{}", lab.control).parse()?;
        Self::new(&url, lab.control, lab.token.clone())
    }

    /// `url` may carry a `?token=`, as `serve` prints it.
    pub async fn connect(url: &Url, allow_remote: bool) -> anyhow::Result<Self> {
        let target = Target::resolve(url, allow_remote).await.context("--probe")?;
        let token = url.query_pairs().find(|(name, _)| name == "token");
        let probe = Self::new(url, target.address, token.map(|(_, token)| token.into()))?;
        probe
            .diagnosis()
            .await
            .context("--probe must be the address of a probe, or the lab's control address")?;
        Ok(probe)
    }

    fn new(url: &Url, address: SocketAddr, token: Option<String>) -> anyhow::Result<Self> {
        starvelab_common::tls::install_provider();
        // Every call goes to the address that passed the loopback guard, and nowhere else.
        let mut client = reqwest::Client::builder()
            .resolve(url.host_str().unwrap_or_default(), address)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .timeout(TIMEOUT);
        if url.scheme() == "http" {
            // The system's certificates take time to load, and a small container has none.
            client = client.tls_certs_only([]);
        }
        let origin = url.origin().ascii_serialization();
        Ok(Self { address, origin, token, client: client.build()? })
    }

    pub async fn metrics(&self) -> anyhow::Result<Scrape> {
        Ok(Scrape(String::from_utf8(self.call(Method::GET, "/metrics").await?)?))
    }

    pub async fn diagnosis(&self) -> anyhow::Result<Diagnosis> {
        Ok(serde_json::from_slice(&self.call(Method::GET, "/diagnosis").await?)?)
    }

    pub async fn post(&self, path: &str) -> anyhow::Result<()> {
        self.call(Method::POST, path).await.map(drop)
    }

    /// A reply that goes on and on, in pieces as they come, until it breaks off.
    pub async fn stream(&self, path: &str) -> reqwest::Result<impl Stream<Item = Bytes> + use<>> {
        let reply = self.request(Method::GET, path).timeout(LONGEST_STREAM).send().await?;
        let pieces = reply.error_for_status()?.bytes_stream();
        Ok(pieces.scan((), |(), piece| std::future::ready(piece.ok())))
    }

    /// Whether this is a lab's control port, and not a probe in some other service.
    pub async fn is_lab(&self) -> anyhow::Result<bool> {
        Ok(self.metrics().await?.0.contains("\nstarvelab_offloads_running "))
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.origin));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    async fn call(&self, method: Method, path: &str) -> anyhow::Result<Vec<u8>> {
        let call = format!("{method} {}{path}", self.origin);
        let failed = |error| anyhow!("{call}: {}", anyhow::Error::new(error).root_cause());
        let mut reply = self.request(method, path).send().await.map_err(failed)?;
        ensure!(reply.status() != 401, "{call} needs the lab's token: add `?token=…` to the URL");
        ensure!(reply.status().is_success(), "{call} answered {}", reply.status());

        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            ensure!(
                body.len() <= MAX_REPLY_BYTES,
                "{call} answered with more than {MAX_REPLY_BYTES} bytes"
            );
        }
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// The error of a call to a server that sends `head`, and then zeros without end.
    async fn error_after(head: &'static str) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let control = listener.local_addr().unwrap();
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await?;
            stream.read_u8().await?;
            stream.write_all(head.as_bytes()).await?;
            tokio::io::copy(&mut tokio::io::repeat(0), &mut stream).await
        });
        let probe = ProbeClient::of_lab(&LabAddresses { server: control, control, token: None });
        probe.unwrap().post("/").await.unwrap_err().to_string()
    }

    #[tokio::test]
    async fn a_reply_without_end_is_refused_for_its_size() {
        assert!(error_after("HTTP/1.1 200 OK\r\n\r\n").await.contains("with more than"));
    }

    #[tokio::test]
    async fn a_redirect_is_not_followed() {
        let error = error_after("HTTP/1.1 302 Found\r\nlocation: /other\r\n\r\n").await;
        assert!(error.contains("answered 302"), "{error}");
    }
}
