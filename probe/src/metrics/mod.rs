//! The probe's metrics, gathered when they are scraped. Nothing here waits for a worker.

mod family;
mod process;
mod requests;
mod runtime;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;

use prometheus::Registry;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use starvelab_inspect::{Counters, Diagnosis, WorkerSample};
use tokio::runtime::Handle;

use crate::shared::Shared;
use family::Families;

const CPU: &str = "process_cpu_seconds_total";

/// The probe's metrics for a process that has no probe, as far as an inspector can see them.
pub fn inspected_metrics(
    diagnosis: &Diagnosis,
    workers: &[WorkerSample],
    counters: &Counters,
) -> Vec<MetricFamily> {
    let mut out = Families::default();
    watch::sampled(diagnosis, workers, counters, &mut out);
    process::inspected(CPU, counters, &mut out);
    out.into_vec()
}

pub(crate) struct Metrics {
    shared: Arc<Shared>,
    runtime: runtime::RuntimeTotals,
    /// The one metric that is declared to the registry, so that it refuses a second probe.
    identity: Desc,
    /// The names of a process collector that the registry had before.
    taken: Vec<String>,
}

impl Metrics {
    pub fn new(shared: Arc<Shared>, runtime: &Handle, registry: &Registry) -> Self {
        let (name, help) = watch::WORKERS;
        let names = registry.gather().into_iter().map(|family| family.name().to_owned());
        Self {
            shared,
            runtime: runtime::RuntimeTotals::new(runtime),
            identity: Desc::new(name.into(), help.into(), Vec::new(), HashMap::new())
                .expect("a valid name"),
            taken: names.filter(|name| name.contains("process_")).collect(),
        }
    }

    /// A registry may put a prefix before each name.
    fn is_taken(&self, name: &str) -> bool {
        self.taken.iter().any(|taken| taken.ends_with(name))
    }
}

impl Collector for Metrics {
    fn desc(&self) -> Vec<&Desc> {
        vec![&self.identity]
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut out = Families::default();
        watch::collect(&self.shared.latest(), &mut out);
        requests::collect(self.shared.routes, &mut out);
        self.runtime.collect(&mut out);
        runtime::collect_tasks(&self.shared.routes.tasks, &mut out);
        let cpu_name = match self.is_taken(CPU) {
            // prometheus's own collector counts whole seconds, too coarse for a short run.
            true => "starvelab_cpu_seconds_total",
            false => CPU,
        };
        process::collect(cpu_name, &mut out);
        out.into_vec().into_iter().filter(|family| !self.is_taken(family.name())).collect()
    }
}
