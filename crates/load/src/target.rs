//! Where load may go, and how to connect there.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use url::{Position, Url};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);

pub type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// A server that load may be sent to. Its name is resolved once, so it cannot change later.
#[derive(Clone)]
pub struct Target {
    pub address: SocketAddr,
    /// The value of the `Host` header.
    pub authority: String,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Target {
    /// A lab that this process started.
    pub fn local(address: SocketAddr) -> Self {
        Self { address, authority: address.to_string(), tls: None }
    }

    /// Checks that load may go to `url`, and then that a server listens there.
    pub async fn resolve(url: &Url, allow_remote: bool) -> anyhow::Result<Self> {
        Self::resolve_with(url, allow_remote, || Ok(ClientConfig::with_platform_verifier()?)).await
    }

    /// The same, with the caller's own TLS settings.
    pub async fn resolve_with(
        url: &Url,
        allow_remote: bool,
        tls: impl FnOnce() -> anyhow::Result<ClientConfig>,
    ) -> anyhow::Result<Self> {
        let (Some(host), Some(port), "http" | "https") =
            (url.host_str(), url.port_or_known_default(), url.scheme())
        else {
            bail!("a URL must start with http:// or https://");
        };
        let authority = url[Position::BeforeHost..Position::AfterPort].to_owned();
        let host = host.trim_matches(['[', ']']);
        let found = lookup_host((host, port)).await.map(Vec::from_iter);
        check_policy(host, found.as_deref().unwrap_or_default(), allow_remote)?;
        let tls = match url.scheme() {
            "https" => Some((Arc::new(tls()?).into(), ServerName::try_from(host.to_owned())?)),
            _ => None,
        };

        let reach = async {
            let address = TcpStream::connect(&found?[..]).await?.peer_addr()?;
            let target = Self { address, authority: authority.clone(), tls };
            if target.tls.is_some() {
                target.connect().await?;
            }
            io::Result::Ok(target)
        };
        let reached = tokio::time::timeout(CONNECT_LIMIT, reach).await;
        reached
            .unwrap_or_else(|late| Err(late.into()))
            .with_context(|| format!("cannot connect to {authority}"))
    }

    pub(super) async fn connect(&self) -> io::Result<Stream> {
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let Some((connector, name)) = &self.tls else {
            return Ok(Either::Left(stream));
        };
        // Boxed, or every plain connection would carry room for it too.
        let stream = Box::pin(connector.connect(name.clone(), stream)).await?;
        Ok(Either::Right(Box::new(stream)))
    }
}

fn check_policy(host: &str, addresses: &[SocketAddr], allow_remote: bool) -> anyhow::Result<()> {
    let is_loopback = |address: &SocketAddr| address.ip().to_canonical().is_loopback();
    ensure!(
        allow_remote || (!addresses.is_empty() && addresses.iter().all(is_loopback)),
        "{host} is not a loopback address; pass --allow-remote if it is yours to put under load"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(addresses: &[&str], allow_remote: bool) -> bool {
        let addresses: Vec<_> = addresses.iter().map(|address| address.parse().unwrap()).collect();
        check_policy("host", &addresses, allow_remote).is_ok()
    }

    #[test]
    fn load_goes_only_where_every_address_is_loopback() {
        assert!(allowed(
            &["127.0.0.1:80", "127.8.8.8:80", "[::1]:80", "[::ffff:127.0.0.1]:80"],
            false
        ));
        for refused in
            [&["192.0.2.1:80"][..], &["0.0.0.0:80"], &["127.0.0.1:80", "[2001:db8::1]:80"], &[]]
        {
            assert!(!allowed(refused, false), "{refused:?}");
            assert!(allowed(refused, true), "{refused:?}");
        }
    }
}
