//! Jobs as the server offers them: the engine, and webhooks on top.

use std::future::ready;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use prometheus::Registry;

use super::metrics::Meter;
use super::store::Result;
use super::webhook::{CallbackPolicy, Courier, Sender, Sink, secret};
use super::{Config, Engine, Job, JobId, Pattern, WebhookConfig};

pub struct Jobs {
    pub engine: Engine,
    pub sender: Arc<Sender>,
    pub sink: Sink,
}

impl Jobs {
    /// `control` is where this machine reaches the control server, which has the sink.
    pub async fn start(
        config: &Config,
        webhooks: &WebhookConfig,
        control: SocketAddr,
        registry: &Registry,
    ) -> anyhow::Result<Self> {
        let engine = Engine::start(config.clone().open_store(), registry).await?;
        let given = webhooks.webhook_secret.as_deref();
        let key = Arc::new(secret::load(given, &config.data_dir, &*engine.store).await?);
        let policy = CallbackPolicy::new(control, webhooks.allow_callback.clone())?;
        let sender = Arc::new(Sender::new(key.clone(), policy)?);
        engine.work(config.job_workers);
        engine.consume(
            Courier::new(sender.clone(), engine.metrics.clone()),
            Courier::AT_ONCE,
        );
        Ok(Self {
            engine,
            sender,
            sink: Sink::new(key),
        })
    }

    pub fn meter(&self, pattern: Pattern) -> &Meter {
        self.engine.metrics.meter(pattern)
    }

    /// Returns `job` once it is durable, or the earlier job that has its idempotency key.
    pub async fn submit(&self, job: Job) -> Result<Arc<Job>> {
        let id = job.id;
        let stored = self.engine.store.submit(job).await?;
        if stored.id == id {
            self.meter(stored.pattern).accepted.inc();
        }
        Ok(stored)
    }

    pub async fn cancel(&self, id: JobId) -> Result<Arc<Job>> {
        let (job, by_this_call) = self.engine.store.cancel(id).await?;
        if by_this_call {
            self.meter(job.pattern).finished(job.status);
        }
        Ok(job)
    }

    /// The job as soon as it is finished, or as it is after `patience`.
    pub async fn wait_for(&self, mut job: Arc<Job>, patience: Duration) -> Arc<Job> {
        if !job.status.is_finished()
            && let Ok(watch) = self.engine.store.watch(job.id).await
        {
            let finished = watch.any(|state| {
                job = state;
                ready(job.status.is_finished())
            });
            tokio::time::timeout(patience, finished).await.ok();
        }
        job
    }
}
