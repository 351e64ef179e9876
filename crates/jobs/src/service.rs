//! Jobs as the server offers them: the engine, with webhooks and workflows on top.

use std::future::ready;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use prometheus::Registry;

use super::metrics::PatternMetrics;
use super::store::{Result, Watch};
use super::webhook::{CallbackPolicy, Sender, Sink, WebhookWorker, secret};
use super::workflow::{self, StepContext, Workflows};
use super::{Engine, JobsConfig, WebhookConfig, data_dir};
use crate::model::{Job, JobId, Pattern};

pub struct Jobs {
    pub engine: Engine,
    pub sender: Arc<Sender>,
    pub sink: Sink,
    pub workflows: Option<Box<dyn Workflows>>,
}

impl Jobs {
    /// `control` is where this machine reaches the control server, which has the sink.
    pub async fn start(
        config: &JobsConfig,
        webhooks: &WebhookConfig,
        control: SocketAddr,
        registry: &Registry,
    ) -> anyhow::Result<Self> {
        let engine = Engine::start(config.clone().open_store(), registry).await?;
        let given = webhooks.webhook_secret.as_deref();
        let key = Arc::new(secret::load(given, &config.data_dir, &*engine.store).await?);
        let policy = CallbackPolicy::new(control, webhooks.allow_callback.clone())?;
        let sender = Arc::new(Sender::new(key.clone(), policy)?);
        let workflows = match &config.temporal {
            Some(url) => {
                data_dir::prepare(&config.data_dir)?;
                let context = StepContext {
                    folder: config.data_dir.join("published"),
                    sender: sender.clone(),
                    meter: engine.metrics.meter(Pattern::Workflow).clone(),
                    at_once: config.job_workers,
                };
                Some(workflow::connect(url, context).await?)
            }
            None => None,
        };
        engine.work(config.job_workers);
        engine.consume(
            WebhookWorker::new(sender.clone(), engine.metrics.clone()),
            WebhookWorker::AT_ONCE,
        );
        Ok(Self { engine, sender, sink: Sink::new(key), workflows })
    }

    pub fn meter(&self, pattern: Pattern) -> &PatternMetrics {
        self.engine.metrics.meter(pattern)
    }

    /// Returns `job` once it is durable, or the earlier job that has its idempotency key. The
    /// flag tells whether it is new.
    pub async fn submit(self: &Arc<Self>, job: Job) -> Result<(Arc<Job>, bool)> {
        self.engine.finish_even_if_dropped(self.clone().store_and_count(job)).await
    }

    async fn store_and_count(self: Arc<Self>, job: Job) -> Result<(Arc<Job>, bool)> {
        let (stored, is_new) = match &self.workflows {
            Some(workflows) if job.workflow.is_some() => workflows.start(job).await?,
            _ => {
                let id = job.id;
                let stored = self.engine.store.submit(job).await?;
                let is_new = stored.id == id;
                (stored, is_new)
            }
        };
        if is_new {
            self.meter(stored.pattern).accepted.inc();
        }
        Ok((stored, is_new))
    }

    pub async fn get(&self, id: JobId) -> Result<Arc<Job>> {
        match self.workflows_with(id) {
            Some(workflows) => workflows.get(id).await,
            None => self.engine.store.get(id).await,
        }
    }

    pub async fn result(&self, id: JobId) -> Result<String> {
        match self.workflows_with(id) {
            Some(workflows) => workflows.result(id).await,
            None => self.engine.store.result(id).await,
        }
    }

    pub async fn watch(&self, id: JobId) -> Result<Watch> {
        match self.workflows_with(id) {
            Some(workflows) => workflows.watch(id).await,
            None => self.engine.store.watch(id).await,
        }
    }

    pub async fn cancel(self: &Arc<Self>, id: JobId) -> Result<Arc<Job>> {
        if let Some(workflows) = self.workflows_with(id) {
            return workflows.cancel(id).await;
        }
        let jobs = self.clone();
        let cancel_and_count = async move {
            let (job, by_this_call) = jobs.engine.store.cancel(id).await?;
            if by_this_call {
                jobs.meter(job.pattern).finished(job.status);
            }
            Ok(job)
        };
        self.engine.finish_even_if_dropped(cancel_and_count).await
    }

    /// The job as soon as it is finished, or as it is after `limit`.
    pub async fn wait_for(&self, mut job: Arc<Job>, limit: Duration) -> Arc<Job> {
        if !job.status.is_finished()
            && let Ok(watch) = self.watch(job.id).await
        {
            let finished = watch.any(|state| {
                job = state;
                ready(job.status.is_finished())
            });
            tokio::time::timeout(limit, finished).await.ok();
        }
        job
    }

    fn workflows_with(&self, id: JobId) -> Option<&dyn Workflows> {
        self.workflows.as_deref().filter(|_| workflow::is_workflow(id))
    }
}
