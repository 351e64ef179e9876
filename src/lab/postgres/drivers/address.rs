//! Reads `--database` once, checks where it leads, and spells that out for both drivers. So libpq
//! cannot read the URL in another way, or fill a gap from its own environment.
//!
//! No error here repeats any part of the URL: a mistyped password can end up in any of them.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

pub const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const EXAMPLE: &str = "postgres://USER:PASSWORD@127.0.0.1:5432/DATABASE";
/// Empty values keep libpq from reading `PGHOSTADDR` and the like. Later ones replace them.
/// The timeouts free a thread whose database has vanished without closing its connections.
const LIBPQ_DEFAULTS: &str = "hostaddr='' user='' dbname='' gssencmode=disable \
    keepalives_idle=5 keepalives_interval=1 keepalives_count=5 tcp_user_timeout=10000";

pub struct Address {
    keywords: String,
}

impl Address {
    pub fn new(url: &str, allow_remote: bool, max_hold: Duration) -> anyhow::Result<Self> {
        let config = parse(url)?;
        let hosts = hosts(&config)?;
        ensure!(
            allow_remote || is_local(&config),
            "--database is not on loopback or a Unix socket; pass --allow-remote if it is yours to put under load"
        );
        ensure!(
            config.get_ssl_mode() != SslMode::Require,
            "--database cannot use TLS; leave out sslmode, and reach a remote database through a tunnel"
        );

        // By this the lab tells its own connections from another lab's.
        let application_name = format!("starvelab-{:08x}", fastrand::u32(..));
        // The lab ends its own queries. These end them when it cannot, as after `kill -9`.
        let options = format!(
            "{} -c client_connection_check_interval=1s -c statement_timeout={}",
            config.get_options().unwrap_or_default(),
            (max_hold + Duration::from_secs(1)).as_millis()
        );
        let password = config.get_password().map(|bytes| String::from_utf8_lossy(bytes).into());
        let role = match config.get_target_session_attrs() {
            TargetSessionAttrs::ReadWrite => "read-write",
            TargetSessionAttrs::ReadOnly => "read-only",
            _ => "any",
        };
        let settings = [
            ("host", list(&hosts)),
            ("hostaddr", list(config.get_hostaddrs())),
            ("port", list(config.get_ports()).or(Some("5432".into()))),
            ("user", config.get_user().map(Into::into)),
            ("password", password.or_else(|| std::env::var("PGPASSWORD").ok())),
            ("dbname", config.get_dbname().map(Into::into)),
            ("target_session_attrs", Some(role.into())),
            ("sslmode", Some("disable".into())),
            ("connect_timeout", Some(CONNECT_LIMIT.as_secs().to_string())),
            ("application_name", Some(application_name)),
            ("options", Some(options)),
        ];
        let spell = |(name, value): (&str, Option<String>)| {
            Some(format!("{name}='{}' ", value?.replace('\\', r"\\").replace('\'', r"\'")))
        };
        Ok(Self { keywords: settings.into_iter().filter_map(spell).collect() })
    }

    pub fn for_tokio_postgres(&self) -> Config {
        self.keywords.parse().expect("every value is quoted")
    }

    pub fn for_libpq(&self) -> String {
        format!("{LIBPQ_DEFAULTS} {}", self.keywords)
    }
}

fn parse(url: &str) -> anyhow::Result<Config> {
    let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
    let rest = rest.with_context(|| format!("--database must be a URL such as {EXAMPLE}"))?;
    if rest
        .split_once('@')
        .is_some_and(|(user, host)| user.contains(['/', '?']) || host.contains('@'))
    {
        bail!("in the user and password of --database, write @ as %40, / as %2F and ? as %3F");
    }
    url.parse().map_err(|_| {
        anyhow!(
            "--database has a bad port, or a parameter that is not supported; expected {EXAMPLE}"
        )
    })
}

fn hosts(config: &Config) -> anyhow::Result<Vec<String>> {
    let name = |host: &Host| match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    };
    let hosts: Vec<_> = config.get_hosts().iter().map(name).collect();
    ensure!(
        !hosts.is_empty() || !config.get_hostaddrs().is_empty(),
        "--database names no host; expected {EXAMPLE}, or ?host=FOLDER for a Unix socket"
    );
    // The drivers would split it into hosts that were never checked.
    ensure!(!hosts.iter().any(|host| host.contains(',')), "a host of --database has a comma in it");
    Ok(hosts)
}

/// Any name but `localhost` could lead elsewhere at the next look-up.
fn is_local(config: &Config) -> bool {
    let is_loopback = |address: &IpAddr| address.to_canonical().is_loopback();
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip| is_loopback(&ip))
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(is_loopback)
}

fn list(values: &[impl ToString]) -> Option<String> {
    (!values.is_empty()).then(|| Vec::from_iter(values.iter().map(ToString::to_string)).join(","))
}
