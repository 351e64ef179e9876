//! The probe's metrics, gathered when they are scraped. Nothing here waits for a worker.

mod family;
mod process;
mod requests;
mod runtime;
mod watch;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use prometheus::Registry;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use tokio::runtime::Handle;

use crate::watch::Shared;
use family::Families;

pub(crate) struct Metrics {
    shared: Arc<Shared>,
    runtime: runtime::RuntimeTotals,
    /// One name stands for all, so that a registry refuses a second probe.
    identity: Desc,
    /// The names that the registry had before, such as those of its own process collector.
    taken: HashSet<String>,
}

impl Metrics {
    pub fn new(shared: Arc<Shared>, runtime: &Handle, registry: &Registry) -> Self {
        let (name, help) = watch::WORKERS;
        Self {
            shared,
            runtime: runtime::RuntimeTotals::new(runtime),
            identity: Desc::new(name.into(), help.into(), Vec::new(), HashMap::new())
                .expect("a valid name"),
            taken: registry.gather().iter().map(|family| family.name().to_owned()).collect(),
        }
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
        process::collect(&mut out);
        out.into_vec().into_iter().filter(|family| !self.taken.contains(family.name())).collect()
    }
}
