//! What the live page's routes share.

use std::sync::{Arc, OnceLock};

use starvelab_probe::Monitor;

use super::catalogue::Catalogue;
use super::supervisor::Supervisor;
use crate::app::events::OpenPages;
use crate::lab::executor::ExecutorKind;
use crate::measure::LabAddresses;

pub struct Live {
    pub addresses: LabAddresses,
    pub monitor: Monitor,
    pub supervisor: Arc<Supervisor>,
    pub pages: OpenPages,
    pub executor: &'static str,
    /// Made for the first page, so that a lab which nobody watches never pays for it.
    catalogue: OnceLock<Catalogue>,
}

impl Live {
    pub fn new(addresses: LabAddresses, executor: ExecutorKind, monitor: Monitor) -> Self {
        Self {
            addresses,
            monitor,
            supervisor: Supervisor::new(),
            pages: OpenPages::default(),
            executor: if executor == ExecutorKind::Dotnet { "dotnet" } else { "tokio" },
            catalogue: OnceLock::new(),
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::new(&self.addresses, self.executor))
    }
}
