//! A store and its workers, with no HTTP.
//!
//! They have a runtime of their own. On the server's, starvation would let their leases lapse.

use std::sync::Arc;
use std::time::Duration;

use prometheus::Registry;
use scopeguard::ScopeGuard;
use starvelab_common::runtime::OwnRuntime;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::consumer::{Consumer, Handler};
use super::metrics::Metrics;
use super::store::{Broker, NatsStore, Store, StoreLimits};
use super::worker::Worker;
use crate::model::{Queue, Timestamp};

/// Rendering only waits, so one thread carries thousands of jobs.
const THREADS: usize = 1;
const DNS_THREADS: usize = 64;
const MEASURE_EVERY: Duration = Duration::from_secs(1);

pub struct Engine {
    pub store: Arc<dyn Store>,
    pub metrics: Arc<Metrics>,
    runtime: OwnRuntime,
    consumers: TaskTracker,
    stop: CancellationToken,
}

impl Engine {
    /// For a process that only works on the jobs that others accept.
    pub async fn join_nats(broker: Broker, registry: &Registry) -> anyhow::Result<Self> {
        let join = async move {
            Ok(Arc::new(NatsStore::join(&broker, StoreLimits::default()).await?) as _)
        };
        Self::start(join, registry).await
    }

    /// Opens a store on the engine's runtime, where its own tasks then run too.
    pub(crate) async fn start(
        open: impl Future<Output = anyhow::Result<Arc<dyn Store>>> + Send + 'static,
        registry: &Registry,
    ) -> anyhow::Result<Self> {
        let runtime = OwnRuntime::start("jobs", THREADS, DNS_THREADS)?;
        let store = runtime.spawn(open).await??;
        let metrics = Arc::new(Metrics::register(registry)?);
        runtime.spawn(measure_backlog(store.clone(), metrics.clone()));
        let (consumers, stop) = Default::default();
        Ok(Self { store, metrics, runtime, consumers, stop })
    }

    /// Begins to render up to `at_once` jobs at a time.
    pub fn work(&self, at_once: usize) {
        let worker = Worker { store: self.store.clone(), metrics: self.metrics.clone() };
        self.consume(worker, at_once);
    }

    pub(super) fn consume(&self, handler: impl Handler, at_once: usize) {
        let consumer = Consumer { store: self.store.clone(), handler, stop: self.stop.clone() };
        self.consumers.spawn_on(consumer.run(at_once), &self.runtime);
    }

    /// Awaits `work`, and finishes it here if the caller leaves. hyper drops a handler along with
    /// its client, and a write that is under way must still be counted.
    pub(super) async fn finish_even_if_dropped<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let mut work = scopeguard::guard(Box::pin(work), |rest| drop(self.runtime.spawn(rest)));
        let outcome = work.as_mut().await;
        ScopeGuard::into_inner(work);
        outcome
    }

    /// Hands back every lease, so that the next worker need not wait for it to lapse.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.consumers.close();
        self.consumers.wait().await;
    }
}

/// A scrape reads these gauges and never the store, which may be the thing that is stuck.
async fn measure_backlog(store: Arc<dyn Store>, metrics: Arc<Metrics>) {
    loop {
        for (queue, label) in [(Queue::Run, ["jobs"]), (Queue::Deliver, ["webhooks"])] {
            if let Ok(backlog) = store.backlog(queue).await {
                let age = backlog.first_due.map(|due| Timestamp::now().since(due));
                metrics.queue_depth.with_label_values(&label).set(backlog.depth as i64);
                metrics
                    .queue_age
                    .with_label_values(&label)
                    .set(age.unwrap_or_default().as_secs_f64());
            } else {
                metrics.queue_depth.remove_label_values(&label).ok();
                metrics.queue_age.remove_label_values(&label).ok();
            }
        }
        tokio::time::sleep(MEASURE_EVERY).await;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::*;
    use crate::store::SqliteStore;

    #[tokio::test]
    async fn work_is_finished_after_its_caller_has_left() {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(SqliteStore::open(folder.path(), StoreLimits::default()).unwrap());
        let engine = Engine::start(async { Ok(store as _) }, &Registry::new()).await.unwrap();
        let ((go, may_go), (done, is_done)) = (oneshot::channel::<()>(), oneshot::channel());
        let work = async move { done.send(may_go.await) };
        assert!(engine.finish_even_if_dropped(work).now_or_never().is_none());
        go.send(()).unwrap();
        assert_eq!(is_done.await, Ok(Ok(())));
    }
}
