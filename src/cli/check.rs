use std::time::Duration;

use anyhow::{Context, ensure};
use http::Method;
use url::Url;

use super::output::Output;
use super::{Outcome, process};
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

Aim it at one instance that you may slow down, and not at a load balancer.
Exits with 0 if the bystander held, 1 if it starved or the gate failed, and 2 if there is no verdict.")]
pub struct Check {
    /// The route to put under load
    #[arg(value_parser = super::HttpUrl)]
    url: Url,

    /// A cheap route of the same process to watch, such as a health check: a URL, or a /path
    #[arg(long, value_name = "URL")]
    bystander: String,

    /// Pass only if both routes keep up at this many requests/s
    #[arg(long, value_name = "RATE", value_parser = rate, conflicts_with = "max_rate")]
    must_hold: Option<f64>,

    /// The most requests/s to try without a gate [default: up to 2000, and fewer for a slow route]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    max_rate: Option<f64>,

    /// The longest that the check may take, from 5s to 10m
    #[arg(long, value_name = "DURATION", default_value = "29s", value_parser = duration("5s", "10m"))]
    max_time: Duration,

    /// The server's process, for its CPU and threads with those of its children
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i32::MAX.into()))]
    pid: Option<u32>,

    /// The server's probe or control address, for the source line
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
        ensure!(
            self.bystander.contains(['/', '.', ':']) || self.bystander == "localhost",
            "--bystander takes a URL, or a path that starts with `/`"
        );
        let bystander_url = match self.bystander.starts_with('/') {
            true => self.url.join(&self.bystander).map_err(|error| error.to_string()),
            false => super::url::parse(&self.bystander),
        };
        let bystander_url =
            bystander_url.map_err(anyhow::Error::msg).context("--bystander is not a usable URL")?;
        let [route, bystander] = self.curl.requests(&self.url, &bystander_url)?;
        let method = route.method.clone();
        ensure!(
            method != Method::GET || self.url != bystander_url,
            "--bystander must be another route than the one under load"
        );

        if self.url.origin() != bystander_url.origin() {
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

        process::unless_interrupted(async {
            let connect =
                |url, request| Endpoint::connect(url, request, &self.curl, self.allow_remote);
            let check = check::Check {
                route: connect(&self.url, route).await?,
                bystander: connect(&bystander_url, bystander).await.context("--bystander")?,
                top_rate,
                is_gate: self.must_hold.is_some(),
                max_time: self.max_time,
                pid: self.pid,
                probe: match &self.probe {
                    Some(url) => Some(ProbeClient::connect(url, self.allow_remote).await?),
                    None => None,
                },
            };
            self.output.ensure_baseline_is_a_check()?;
            self.output.prepare()?;
            process::note(format_args!(
                "Checking {method} {}\nSending {bounds}",
                check.route.shown
            ));
            let mut result = check.run(process::note).await?;
            result.command = self.command(&check)?;
            self.output.deliver(&result, false)
        })
        .await
    }

    /// Headers, the body, queries and credentials are left out.
    fn command(&self, check: &check::Check) -> anyhow::Result<String> {
        let method = &check.route.request.method;
        let flags = [
            ("--bystander", Some(check.bystander.shown.clone())),
            ("-X", (method != Method::GET).then(|| method.to_string())),
            ("--must-hold", self.must_hold.map(|rate| rate.to_string())),
            ("--max-rate", self.max_rate.map(|rate| rate.to_string())),
            ("--pid", self.pid.map(|pid| pid.to_string())),
        ];
        let given = flags.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?]));
        Ok(shlex::try_join(
            ["starvelab", "check", &check.route.shown].into_iter().chain(given.flatten()),
        )?)
    }
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = text.trim_end_matches("/s").parse().ok();
    rate.filter(|rate| (1.0..=MAX_RATE).contains(rate))
        .ok_or(format!("expected requests a second, from 1 to {MAX_RATE}"))
}
