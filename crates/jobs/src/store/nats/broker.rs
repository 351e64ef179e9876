//! Which NATS servers to use, and how to log in.

#![allow(clippy::disallowed_methods, reason = "credentials are read once, at the start")]

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;
use starvelab_common::flags::up_to;

/// A server that hangs, and does not close its connections, is left after three of these.
const PING_EVERY: Duration = Duration::from_secs(2);
const LONGEST_RECONNECT_PAUSE: Duration = Duration::from_secs(1);

// The URL is parsed here and not by clap, whose errors would quote the password.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Jobs on NATS, for many machines")]
pub struct Broker {
    /// Keep jobs in JetStream: nats://[USER:PASSWORD@|TOKEN@]HOST:PORT or tls://..., with commas between servers
    #[arg(long, env = "STARVELAB_NATS", value_name = "URL", hide_env_values = true)]
    pub nats: Option<String>,

    /// A .creds file, with a user's JWT and NKey seed
    #[arg(long, env = "STARVELAB_NATS_CREDS", value_name = "FILE", requires = "nats")]
    pub nats_creds: Option<PathBuf>,

    /// Require TLS, and trust the certificates in this PEM file in place of the system's
    #[arg(long, env = "STARVELAB_NATS_CA", value_name = "FILE", requires = "nats")]
    pub nats_ca: Option<PathBuf>,

    /// Require TLS, and present this client certificate (PEM)
    #[arg(long, env = "STARVELAB_NATS_CERT", value_name = "FILE", requires_all = ["nats", "nats_key"])]
    pub nats_cert: Option<PathBuf>,

    /// The private key of --nats-cert (PEM)
    #[arg(long, env = "STARVELAB_NATS_KEY", value_name = "FILE", requires = "nats_cert")]
    pub nats_key: Option<PathBuf>,

    /// Copies of each stream that this process creates [default: 3 on a cluster, or else 1]
    #[arg(long, env = "STARVELAB_NATS_REPLICAS", value_name = "N", requires = "nats", value_parser = up_to(5))]
    pub nats_replicas: Option<usize>,

    /// Megabytes for each of the four streams, when this process creates them. Some accounts require it [default: no limit]
    #[arg(long, env = "STARVELAB_NATS_STREAM_MB", value_name = "N", requires = "nats", value_parser = up_to(1_000_000))]
    pub nats_stream_mb: Option<usize>,
}

impl Broker {
    pub fn servers(&self) -> Result<(Vec<ServerAddr>, Option<Login>)> {
        parse(self.nats.as_deref().context("--nats is missing")?).context("--nats is not valid")
    }

    /// Once made, the connection reconnects by itself for ever.
    pub(super) async fn connect(&self) -> Result<Client> {
        let (servers, login) = self.servers()?;
        let names: Vec<_> = servers.iter().map(name).collect();
        let options = self.options(&servers, login).await?;
        options.connect(servers).await.map_err(|error| {
            let advice = match error.kind() {
                ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
                    "check the user and password in --nats, or --nats-creds"
                }
                _ if error.to_string().contains("cert") => "check --nats-ca and --nats-cert",
                _ => "is `nats-server -js` running there?",
            };
            anyhow::anyhow!("cannot connect to NATS at {}: {error} ({advice})", names.join(", "))
        })
    }

    async fn options(
        &self,
        servers: &[ServerAddr],
        login: Option<Login>,
    ) -> Result<ConnectOptions> {
        // The scheme alone would not bind the servers that a cluster announces later.
        let tls = servers.iter().any(ServerAddr::tls_required)
            || self.nats_ca.is_some()
            || self.nats_cert.is_some();
        let mut options = ConnectOptions::new()
            .name("starvelab")
            .require_tls(tls)
            .ping_interval(PING_EVERY)
            .reconnect_delay_callback(|attempt| {
                LONGEST_RECONNECT_PAUSE
                    .min(Duration::from_millis(50) * (attempt as u32).saturating_sub(1))
            })
            .event_callback(|event| async move {
                if matches!(event, Event::Disconnected | Event::ServerError(_)) {
                    tracing::warn!("NATS: {event}");
                }
            });
        options = match login {
            Some(Login::Password { user, password }) => options.user_and_password(user, password),
            Some(Login::Token(token)) => options.token(token),
            None => options,
        };
        if let Some(file) = &self.nats_creds {
            let loaded = options.credentials_file(file).await;
            options =
                loaded.with_context(|| format!("cannot use --nats-creds {}", file.display()))?;
        }
        for file in [&self.nats_ca, &self.nats_cert, &self.nats_key].into_iter().flatten() {
            std::fs::File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
        }
        if let Some(file) = &self.nats_ca {
            options = options.add_root_certificates(file.clone());
        }
        if let (Some(certificate), Some(key)) = (&self.nats_cert, &self.nats_key) {
            options = options.add_client_certificate(certificate.clone(), key.clone());
        }
        Ok(options)
    }
}

#[derive(PartialEq)]
pub enum Login {
    Password { user: String, password: String },
    Token(String),
}

/// Takes the login out of the addresses, which the client logs. No error quotes the input.
fn parse(urls: &str) -> Result<(Vec<ServerAddr>, Option<Login>)> {
    const EXPECTED: &str = "expected nats://HOST:PORT or tls://HOST:PORT; in a password, \
                            percent-encode each of , / ? # and %";
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (mut servers, mut logins) = (Vec::new(), Vec::new());
    for text in urls.split(',').map(str::trim) {
        let url = text.parse::<ServerAddr>().ok().context(EXPECTED)?.into_inner();
        let only_a_server =
            matches!(url.path(), "" | "/") && url.query().or(url.fragment()).is_none();
        ensure!(
            only_a_server && url.has_host() && matches!(url.scheme(), "nats" | "tls"),
            EXPECTED
        );
        logins.extend(match (url.username(), url.password()) {
            (user, Some(password)) => {
                Some(Login::Password { user: decode(user), password: decode(password) })
            }
            (token, None) => (!token.is_empty()).then(|| Login::Token(decode(token))),
        });
        let address = &url[url::Position::BeforeHost..url::Position::AfterPort];
        servers.push(format!("{}://{address}", url.scheme()).parse()?);
    }
    logins.dedup();
    if logins.len() > 1 {
        bail!("the servers have different logins, and a cluster has one");
    }
    Ok((servers, logins.pop()))
}

fn name(server: &ServerAddr) -> String {
    format!("{}:{}", server.host(), server.port())
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn one_login_serves_every_server() {
        let (servers, login) = parse("nats://s3cret@a:1, b ,tls://[::1]:3").unwrap();
        assert_eq!(servers.iter().map(name).collect::<Vec<_>>(), ["a:1", "b:4222", "::1:3"]);
        assert!(login == Some(Login::Token("s3cret".into())));
    }

    #[test]
    fn a_refusal_does_not_quote_the_password() {
        for urls in
            ["", "http://u:s3cret@a", "nats://u:1/s3cret@a", "nats://u:s3cret@a,nats://u:x@b"]
        {
            let error = format!("{:#}", parse(urls).err().expect(urls));
            assert!(!error.contains("s3cret"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn any_password_comes_through_and_leaves_the_address(password in ".{1,20}") {
            let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
            let (servers, login) = parse(&format!("nats://lab:{encoded}@a:1")).unwrap();
            let user = "lab".into();
            let expected = Login::Password { user, password };
            prop_assert!(login == Some(expected));
            prop_assert_eq!(servers, ["nats://a:1".parse().unwrap()]);
        }
    }
}
