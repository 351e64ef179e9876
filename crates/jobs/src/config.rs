//! The flags that belong to jobs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use starvelab_common::flags::{duration, up_to};
use url::{Origin, Url};

use super::store::{Broker, NatsStore, SqliteStore, Store, StoreLimits};
use super::webhook::parse_origin;
use super::workflow;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "jobs")]
#[command(next_help_heading = "Jobs, for /reports")]
pub struct JobsConfig {
    /// Folder for the job store and the webhook secret
    #[arg(long, env = "STARVELAB_DATA_DIR", value_name = "DIR", default_value = ".starvelab")]
    pub data_dir: PathBuf,

    /// Durable jobs that run at once, up to 100000. With 0, jobs are accepted but not run here
    #[arg(long, env = "STARVELAB_JOB_WORKERS", value_name = "N", default_value_t = 256, value_parser = RangedU64ValueParser::<usize>::new().range(0..=100_000))]
    pub job_workers: usize,

    /// With this many unfinished jobs, new ones get 503
    #[arg(long, env = "STARVELAB_JOB_QUEUE_LIMIT", value_name = "N", default_value_t = StoreLimits::default().capacity, value_parser = up_to(100_000_000))]
    pub job_queue_limit: usize,

    /// How long a finished job, its result and its idempotency key are kept
    #[arg(long, env = "STARVELAB_JOB_RETENTION", value_name = "DURATION", default_value = "24h", value_parser = duration("1s", "366d"))]
    pub job_retention: Duration,

    /// The Temporal server that runs /reports/workflow. It needs a build with `--features temporal`
    #[arg(long, env = "STARVELAB_TEMPORAL", value_name = "URL", value_parser = workflow::parse_temporal_url)]
    pub temporal: Option<Url>,

    #[command(flatten)]
    pub broker: Broker,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookConfig {
    /// An origin that callback_url may name, such as http://127.0.0.1:3000. May be repeated
    #[arg(long, env = "STARVELAB_ALLOW_CALLBACK", value_name = "ORIGIN", value_delimiter = ',', value_parser = parse_origin)]
    pub allow_callback: Vec<Origin>,

    /// The key that signs webhooks, as whsec_BASE64 [default: a random one, kept in --data-dir]
    #[arg(long, env = "STARVELAB_WEBHOOK_SECRET", value_name = "SECRET", hide_env_values = true)]
    pub webhook_secret: Option<String>,
}

impl JobsConfig {
    pub(crate) async fn open_store(self) -> anyhow::Result<Arc<dyn Store>> {
        if self.broker.nats.is_some() {
            return Ok(Arc::new(NatsStore::open(&self.broker, self.limits()).await?));
        }
        Ok(Arc::new(SqliteStore::open(&self.data_dir, self.limits())?))
    }

    fn limits(&self) -> StoreLimits {
        StoreLimits {
            capacity: self.job_queue_limit,
            retention: self.job_retention,
            ..StoreLimits::default()
        }
    }
}
