use std::time::Duration;

use anyhow::{Context, ensure};
use http::Method;
use humantime::format_duration;
use url::{Position, Url};

use super::output::Output;
use super::{Outcome, process};
use crate::app::lesson_source::is_in_a_lesson;
use crate::measure::check::{self, CurlFlags, Endpoint};
use crate::measure::watch::ProbeClient;
use starvelab_common::flags::duration;
use starvelab_load::MAX_RATE;

/// Find out whether load on one route of any HTTP service starves its other routes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starvelab check localhost:3000/orders/42 --bystander /healthz
  starvelab check localhost:3000/orders/42 --bystander /healthz --pid 4242 --must-hold 200
  starvelab check localhost:3000/login --bystander /healthz -H @headers.txt -d @login.json --yes

A browser's \"Copy as cURL\" works too: replace `curl` with `starvelab check`, and add --bystander.
Aim it at one instance that you may slow down, and not at a load balancer.
Exits with 1 if the route hurts the bystander or --must-hold or --bystander-p99 fails, with 2 if there is no verdict, and otherwise with 0.")]
pub struct Check {
    /// The route to put under load
    #[arg(value_parser = super::HttpUrl, required_unless_present = "curl_url")]
    url: Option<Url>,

    /// The same, as curl's --url
    #[arg(long = "url", hide = true, conflicts_with = "url", value_parser = super::HttpUrl)]
    curl_url: Option<Url>,

    /// The route to watch meanwhile: a cheap one of the same process, such as a health check. A URL, or a /path
    #[arg(long, value_name = "URL")]
    bystander: String,

    /// Pass only if the route serves this many requests/s, and the bystander is unharmed meanwhile
    #[arg(long, value_name = "RATE", value_parser = rate, conflicts_with = "max_rate")]
    must_hold: Option<f64>,

    /// Pass only if 99% of the bystander's requests are this quick; shorter stalls then do not count
    #[arg(long, value_name = "DURATION", value_parser = duration("1ms", "1s"))]
    bystander_p99: Option<Duration>,

    /// The most requests/s to try, without --must-hold [default: up to 2000, and fewer for a slow route]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    max_rate: Option<f64>,

    /// The longest that the check may take, from 5s to 10m. A longer one finds rarer stalls
    #[arg(long, value_name = "DURATION", default_value = "29s", value_parser = duration("5s", "10m"))]
    max_time: Duration,

    /// The server's process id, to find the cause from its threads and those of its child processes and, on Tokio, the line that blocks
    #[arg(long, value_parser = process::id())]
    pid: Option<u32>,

    /// To see routes and the blocking pool too: the address of the starvelab-probe library in your service, or the --control address of `starvelab serve`
    #[arg(long, value_name = "URL", value_parser = super::HttpUrl)]
    probe: Option<Url>,

    /// Allow a method other than GET or HEAD
    #[arg(long)]
    yes: bool,

    /// Allow a server that is not on loopback
    #[arg(long)]
    allow_remote: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    curl: CurlFlags,
}

impl Check {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        let url = self.url.as_ref().or(self.curl_url.as_ref()).expect("clap requires one");
        ensure!(
            self.bystander.contains(['/', '.', ':']) || self.bystander == "localhost",
            "--bystander takes a URL, or a path that starts with `/`"
        );
        let bystander_url = match self.bystander.starts_with('/') {
            true => url.join(&self.bystander).map_err(|error| error.to_string()),
            false => super::url::parse(&self.bystander),
        };
        let bystander_url =
            bystander_url.map_err(anyhow::Error::msg).context("--bystander is not a usable URL")?;
        let [route, bystander] = self.curl.requests(url, &bystander_url)?;
        let method = route.method.clone();
        ensure!(
            method != Method::GET || *url != bystander_url,
            "--bystander must be another route than the one under load"
        );

        if url.origin() != bystander_url.origin() {
            process::note(
                "The bystander has another address. Unless the same process serves both, the verdict means nothing.",
            );
        }

        let top_rate = self.must_hold.or(self.max_rate);
        let bounds = check::bounds(top_rate, self.max_time);
        ensure!(
            self.yes || [Method::GET, Method::HEAD].contains(&method),
            "{method} may change data, and even a loopback port may be forwarded to production. Pass --yes to send {bounds}"
        );

        let interrupted = process::interrupted()?;
        let connect =
            |url, request| Endpoint::connect(url, request, &self.curl.trust, self.allow_remote);
        let check = check::Check {
            route: connect(url, route).await?,
            bystander: connect(&bystander_url, bystander).await.context("--bystander")?,
            top_rate,
            is_gate: self.must_hold.is_some(),
            bystander_p99: self.bystander_p99,
            max_time: self.max_time,
            pid: self.pid,
            point_at: is_in_a_lesson,
            probe: match &self.probe {
                Some(url) => Some(ProbeClient::connect(url, self.allow_remote).await?),
                None => None,
            },
        };
        self.output.ensure_baseline_is_a_check()?;
        self.output.prepare()?;
        process::note(format_args!("Checking {method} {}\nSending {bounds}", check.route.shown));
        let mut result = check.run(process::note, interrupted).await?;
        result.command = self.command(url, &bystander_url)?;
        self.output.deliver(&result, false)
    }

    /// The command that repeats this check, with a placeholder for whatever may be a secret.
    fn command(&self, route: &Url, bystander: &Url) -> anyhow::Result<String> {
        let flags = [
            ("--bystander", Some(without_secrets(bystander))),
            ("--must-hold", self.must_hold.map(|rate| rate.to_string())),
            (
                "--bystander-p99",
                self.bystander_p99.map(|budget| format_duration(budget).to_string()),
            ),
            ("--max-rate", self.max_rate.map(|rate| rate.to_string())),
            ("--max-time", Some(format_duration(self.max_time).to_string())),
            ("--pid", self.pid.map(|pid| pid.to_string())),
            ("--probe", self.probe.as_ref().map(without_secrets)),
        ];
        let mut words = vec!["starvelab".into(), "check".into(), without_secrets(route)];
        words.extend(
            flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten(),
        );
        words.extend(self.curl.without_secrets());
        words.extend(self.yes.then(|| "--yes".into()));
        words.extend(self.allow_remote.then(|| "--allow-remote".into()));
        words.extend(self.output.flags());
        Ok(shlex::try_join(words.iter().map(String::as_str))?)
    }
}

fn without_secrets(url: &Url) -> String {
    let has_credentials = !url.username().is_empty() || url.password().is_some();
    let credentials = if has_credentials { "<USER:PASSWORD>@" } else { "" };
    let query = if url.query().is_some() { "?<QUERY>" } else { "" };
    let place = url[Position::BeforeHost..Position::AfterPath].replace("%7Bn%7D", "{n}");
    format!("{}://{credentials}{place}{query}", url.scheme())
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = text.trim_end_matches("/s").parse().ok();
    rate.filter(|rate| (1.0..=MAX_RATE).contains(rate))
        .ok_or(format!("expected requests a second, from 1 to {MAX_RATE}"))
}
