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
use super::{TASK_QUEUE, TIMEOUT};
use crate::workflow::Tools;

const NAMESPACE: &str = "default";
const WORKFLOW_TASKS_AT_ONCE: usize = 100;
/// How long a workflow waits for the worker that last ran it, which may be dead.
const WAIT_FOR_LAST_WORKER: Duration = Duration::from_secs(2);

/// The thread ends with the process. Temporal gives its steps to another worker after a timeout.
pub async fn start(url: Url, tools: Tools) -> Result<Client> {
    let (report, reported) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let work = async move || match set_up(url, tools).await {
        Err(error) => drop(report.send(Err(error))),
        Ok((client, worker)) => {
            report.send(Ok(client)).ok();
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
    reported.await?
}

async fn set_up(url: Url, tools: Tools) -> Result<(Client, Option<(Worker, Runtime)>)> {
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
    let worker = (tools.at_once > 0).then(|| worker(client.clone(), tools)).transpose();
    Ok((client, worker.context("cannot start the Temporal worker")?))
}

fn worker(client: Client, tools: Tools) -> Result<(Worker, Runtime)> {
    let slots = TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS_AT_ONCE))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(tools.at_once))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let meter = tools.meter.clone();
    let options = WorkerOptions::new(TASK_QUEUE)
        .register_workflow_with_factory(move || ReportWorkflow { meter: meter.clone() })?
        .register_activities(Steps(tools))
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
