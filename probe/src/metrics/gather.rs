//! All of the probe's metrics, gathered when they are scraped. Nothing here waits for a worker.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::family::Families;
#[cfg(feature = "metrics")]
use super::runtime;
use super::{process, requests, watch};
use crate::shared::Shared;

pub(super) const CPU: &str = "process_cpu_seconds_total";

pub(crate) struct Metrics {
    shared: Arc<Shared>,
    #[cfg(feature = "metrics")]
    runtime: runtime::RuntimeTotals,
}

impl Metrics {
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub fn new(shared: Arc<Shared>, runtime: &Handle) -> Self {
        Self {
            shared,
            #[cfg(feature = "metrics")]
            runtime: runtime::RuntimeTotals::new(runtime),
        }
    }

    #[cfg(not(feature = "metrics"))]
    pub fn text(&self) -> String {
        self.gather(CPU).to_string()
    }

    pub(super) fn gather(&self, cpu_name: &str) -> Families {
        let mut out = Families::default();
        watch::collect(&self.shared.latest(), &mut out);
        requests::collect(self.shared.routes, &mut out);
        #[cfg(feature = "metrics")]
        {
            self.runtime.collect(&mut out);
            runtime::collect_tasks(&self.shared.routes.tasks, &mut out);
        }
        process::collect(cpu_name, &mut out);
        out
    }
}
