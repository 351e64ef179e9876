use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use http::header::CONTENT_TYPE;
use hyper_util::service::TowerToHyperService;
use prometheus::{Registry, TextEncoder};
use starvelab_common::flags::{address, up_to};
use starvelab_jobs::{Broker, Engine};

use super::{Outcome, process};
use crate::http::{Problem, listener};

/// How long the worker has at shutdown to hand its unfinished jobs back to NATS.
const GRACE: Duration = Duration::from_secs(2);

/// Run the background jobs that `serve --nats` accepts at /reports, as a separate process
#[derive(clap::Args)]
#[command(mut_arg("nats", |nats| nats.required(true)), after_help = "Examples:
  starvelab worker --nats nats://127.0.0.1:4222
  starvelab worker --nats nats://127.0.0.1:4222 --job-workers 8 --control 127.0.0.1:9465")]
pub struct Worker {
    /// Jobs that run at once, up to 100000
    #[arg(long, env = "STARVELAB_JOB_WORKERS", value_name = "N", default_value_t = 256, value_parser = up_to(100_000))]
    job_workers: usize,

    /// Address of /metrics [default: off, so that several of these need no ports]
    #[arg(long, env = "STARVELAB_CONTROL", value_name = "ADDRESS", value_parser = address)]
    control: Option<SocketAddr>,

    #[command(flatten)]
    broker: Broker,
}

impl Worker {
    pub async fn run(self) -> anyhow::Result<Outcome> {
        let registry = Registry::new();
        let metrics =
            self.control.map(|address| serve_metrics(address, registry.clone())).transpose()?;
        let engine = Engine::join_nats(self.broker, &registry).await?;

        let interrupted = process::interrupted()?;
        engine.work(self.job_workers);
        process::print(format_args!(
            "starvelab is working on up to {} jobs at once. Ctrl-C stops it.",
            self.job_workers
        ))?;
        if let Some(address) = metrics {
            process::print(format_args!("  metrics  http://{address}/metrics"))?;
        }
        tokio::spawn(process::give_back_free_memory());
        interrupted.await;
        tokio::time::timeout(GRACE, engine.stop()).await.ok();
        Ok(Outcome::Success)
    }
}

fn serve_metrics(address: SocketAddr, registry: Registry) -> anyhow::Result<SocketAddr> {
    let listener = listener::bind(address, "--control")?;
    let address = listener::reachable(listener.local_addr()?);
    let metrics = async move || {
        let text = TextEncoder::new().encode_to_string(&registry.gather());
        ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text.map_err(Problem::internal))
    };
    let service = TowerToHyperService::new(Router::new().route("/metrics", get(metrics)));
    tokio::spawn(listener::serve(listener, service, Default::default()));
    Ok(address)
}
