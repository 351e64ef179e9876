//! Workflows on Temporal. Start with [`saga`].

mod history;
mod saga;
mod steps;
mod worker;

use std::fmt::Display;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{
    Client, UntypedWorkflow, UntypedWorkflowHandle, WorkflowCancelOptions,
    WorkflowFetchHistoryOptions, WorkflowIdReusePolicy, WorkflowStartOptions,
};
use tokio::time::timeout;
use url::Url;
use uuid::{Uuid, uuid};

use self::history::History;
use self::saga::ReportWorkflow;
use self::worker::{TASK_QUEUE, TIMEOUT};
use super::{StepContext, Workflows};
use crate::model::{Job, JobId};
use crate::store::{Result, StoreError, Watch};

const WAIT_FOR_UNDOING: Duration = Duration::from_secs(15);
/// The namespace in which an idempotency key becomes a workflow's id.
const KEYS: Uuid = uuid!("6f0f7d3e-52b4-4c0e-9a55-1d6f3b8c27a1");

pub struct Temporal(Client);

impl Temporal {
    pub async fn connect(url: &Url, context: StepContext) -> anyhow::Result<Self> {
        worker::start(url.clone(), context).await.map(Self)
    }

    fn handle(&self, id: JobId) -> UntypedWorkflowHandle<Client> {
        self.0.get_workflow_handle::<UntypedWorkflow>(id)
    }

    async fn history(&self, id: JobId) -> Result<History> {
        let history = self.handle(id).fetch_history(WorkflowFetchHistoryOptions::builder().build());
        History::read(with_timeout(history.into_events()).await??)
    }
}

#[async_trait]
impl Workflows for Temporal {
    async fn start(&self, mut job: Job) -> Result<(Arc<Job>, bool)> {
        // Temporal starts one workflow for an id, which is all that an idempotency key asks.
        job.id = match &job.idempotency_key {
            Some(key) => Uuid::new_v5(&KEYS, key.as_bytes()),
            None => Uuid::new_v4(),
        };
        let options = WorkflowStartOptions::new(TASK_QUEUE, job.id.to_string())
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .build();
        match with_timeout(self.0.start_workflow(ReportWorkflow::run, job.clone(), options)).await?
        {
            Ok(_) => Ok((Arc::new(job), true)),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok((self.get(job.id).await?, false)),
            Err(error) => Err(unavailable(error)),
        }
    }

    async fn get(&self, id: JobId) -> Result<Arc<Job>> {
        Ok(Arc::new(self.history(id).await?.job))
    }

    async fn result(&self, id: JobId) -> Result<String> {
        self.history(id).await?.into_csv().ok_or(StoreError::NotFound)
    }

    async fn watch(&self, id: JobId) -> Result<Watch> {
        let mut history = self.history(id).await?;
        let now = Arc::new(history.job.clone());
        let follow = WorkflowFetchHistoryOptions::builder().wait_new_event(true).build();
        let later =
            self.handle(id).fetch_history(follow).skip(history.length).filter_map(move |event| {
                ready(event.ok().map(|event| {
                    history.add(event);
                    Arc::new(history.job.clone())
                }))
            });
        Ok(stream::once(ready(now)).chain(later).boxed())
    }

    async fn cancel(&self, id: JobId) -> Result<Arc<Job>> {
        // Reading it first also shows that the workflow is one of ours.
        let job = self.get(id).await?;
        // After an undoing, `notify` may be telling of an earlier cancellation.
        let steps = job.workflow.iter().flat_map(|workflow| &workflow.steps);
        if steps.take_while(|step| step.name != "release").any(|step| step.name == "notify") {
            return Ok(job);
        }
        let states = self.watch(id).await?;
        match with_timeout(self.handle(id).cancel(WorkflowCancelOptions::builder().build())).await?
        {
            // It has ended already.
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ended = states.filter(|job| ready(job.status.is_finished()));
        let ended = timeout(WAIT_FOR_UNDOING, ended.next()).await.ok().flatten();
        ended.ok_or_else(|| {
            unavailable(
                "the cancellation is stored, and undoing the steps or sending the webhook is not done yet",
            )
        })
    }
}

impl From<WorkflowInteractionError> for StoreError {
    fn from(error: WorkflowInteractionError) -> Self {
        match error {
            WorkflowInteractionError::NotFound(_) => Self::NotFound,
            other => unavailable(other),
        }
    }
}

async fn with_timeout<T>(call: impl Future<Output = T>) -> Result<T> {
    timeout(TIMEOUT, call).await.map_err(|_| unavailable("no answer"))
}

fn unavailable(cause: impl Display) -> StoreError {
    StoreError::Unavailable(format!("Temporal: {cause}"))
}
