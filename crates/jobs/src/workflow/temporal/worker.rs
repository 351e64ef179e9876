//! The connection to Temporal and its worker, on a thread that starvation does not reach.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use temporalio_client::{Client, ClientOptions, ConnectionOptions};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::oneshot;
use url::Url;

use super::saga::ReportWorkflow;
use super::steps::{HEARTBEAT, Steps};
use crate::workflow::StepContext;

/// Its number is the version of the workflow's code and data. A running workflow is replayed, so
/// a release that changes either must keep a worker for this queue, and start another.
pub const TASK_QUEUE: &str = "starvelab-reports-1";
/// How soon a client hears 503. The SDK would go on trying for longer.
pub const TIMEOUT: Duration = Duration::from_secs(3);
const NAMESPACE: &str = "default";
const WORKFLOW_TASKS_AT_ONCE: usize = 100;
/// How long a workflow waits for the worker that last ran it, which may be dead.
const WAIT_FOR_LAST_WORKER: Duration = Duration::from_secs(2);

/// The thread ends with the process. Temporal gives its steps to another worker after a timeout.
pub async fn start(url: Url, context: StepContext) -> Result<Client> {
    let (send_client, client) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let work = async move || match set_up(url, context).await {
        Err(error) => drop(send_client.send(Err(error))),
        Ok((client, worker)) => {
            send_client.send(Ok(client)).ok();
            if let Some((mut worker, _runtime)) = worker
                && let Err(error) = worker.run().await
            {
                tracing::error!("the Temporal worker has stopped: {error}");
            }
            // The connection still needs this runtime.
            std::future::pending().await
        }
    };
    std::thread::Builder::new().name("temporal".into()).spawn(move || runtime.block_on(work()))?;
    client.await?
}

async fn set_up(url: Url, context: StepContext) -> Result<(Client, Option<(Worker, Runtime)>)> {
    let connection = ConnectionOptions::new(url.clone())
        .identity(format!("starvelab-{}", std::process::id()))
        .connect_timeout(TIMEOUT)
        .build();
    let connecting = Client::connect(connection, ClientOptions::new(NAMESPACE).build());
    let client = connecting.await.map_err(|error| {
        let cause = anyhow!(error).root_cause().to_string();
        let hint = "is `temporal server start-dev` running there?";
        anyhow!("cannot connect to Temporal at {url}: {cause} ({hint})")
    })?;
    let worker = (context.at_once > 0).then(|| worker(client.clone(), context)).transpose();
    Ok((client, worker.context("cannot start the Temporal worker")?))
}

fn worker(client: Client, context: StepContext) -> Result<(Worker, Runtime)> {
    let slots = TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS_AT_ONCE))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(context.at_once))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let meter = context.meter.clone();
    let options = WorkerOptions::new(TASK_QUEUE)
        .register_workflow_with_factory(move || ReportWorkflow { meter: meter.clone() })?
        .register_activities(Steps(context))
        // The default is a checksum, for which it would read the whole binary.
        .deployment_options(WorkerDeploymentOptions::from_build_id(
            env!("CARGO_PKG_VERSION").into(),
        ))
        .tuner(slots.build())
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .sticky_queue_schedule_to_start_timeout(WAIT_FOR_LAST_WORKER)
        .build();
    let runtime = Runtime::from_current_tokio(Default::default())?;
    Ok((Worker::new(&runtime, client, options)?, runtime))
}
