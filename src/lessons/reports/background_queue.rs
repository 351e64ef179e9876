//! A bounded queue in memory: it pushes back when full, logs failures and drains at shutdown, but
//! a crash still loses all of it. In .NET this is a `Channel<T>` and a `BackgroundService`.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use futures_util::StreamExt;
use prometheus::IntGauge;
use starvelab_common::metrics::GaugeGuard;
use starvelab_jobs::{Jobs, Pattern};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::request::{ReportBody, ReportRequest, RequestRefusals};
use super::task::{Receipt, Task, TaskResponses};
use crate::http::Problem;

const CAPACITY: usize = 100;
const AT_ONCE: usize = 16;

/// Answers 202 and queues the work in memory; 503 with `Retry-After` when the queue is full.
#[utoipa::path(post, path = "/reports/background-queue", tag = "reports", request_body = Option<ReportBody>, responses(TaskResponses, RequestRefusals))]
pub async fn background_queue(
    State(BackgroundQueue(queue)): State<BackgroundQueue>,
    request: ReportRequest,
) -> Result<Receipt, Problem> {
    let Ok(slot) = queue.sender.try_reserve() else {
        return Err(Problem::busy(format!("the queue is full, with {CAPACITY} reports waiting")));
    };
    let task = Task::accept(&queue.jobs, Pattern::BackgroundQueue, request);
    let receipt = task.receipt();
    slot.send((task, GaugeGuard::new(&queue.depth), queue.unfinished.token()));
    Ok(receipt)
}

type Entry = (Task, GaugeGuard, TaskTrackerToken);

#[derive(Clone)]
pub struct BackgroundQueue(Arc<QueueState>);

struct QueueState {
    jobs: Arc<Jobs>,
    sender: mpsc::Sender<Entry>,
    depth: IntGauge,
    unfinished: TaskTracker,
}

impl BackgroundQueue {
    pub fn start(jobs: Arc<Jobs>) -> Self {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        tokio::spawn(ReceiverStream::new(receiver).for_each_concurrent(AT_ONCE, work));
        let depth = jobs.engine.metrics.queue_depth.with_label_values(&["background"]);
        Self(Arc::new(QueueState { jobs, sender, depth, unfinished: TaskTracker::new() }))
    }

    /// Waits for the reports that were accepted, and logs how many it had no time for.
    pub async fn drain(&self, limit: Duration) {
        let unfinished = &self.0.unfinished;
        unfinished.close();
        if tokio::time::timeout(limit, unfinished.wait()).await.is_err() {
            let lost = unfinished.len();
            tracing::warn!("{lost} queued reports were not done within --drain, and are lost");
        }
    }
}

impl AsRef<Jobs> for BackgroundQueue {
    fn as_ref(&self) -> &Jobs {
        &self.0.jobs
    }
}

async fn work((task, waiting, _unfinished): Entry) {
    drop(waiting);
    if let Err(error) = task.run().await {
        tracing::warn!("a queued report failed: {error}");
    }
}
