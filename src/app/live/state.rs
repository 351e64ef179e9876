//! What the live page's routes share.

use std::sync::{Arc, OnceLock};

use starvelab_probe::Monitor;

use super::catalogue::Catalogue;
use super::supervisor::Supervisor;
use crate::app::Config;
use crate::app::events::OpenPages;
use crate::lab::executor::ExecutorKind;
use crate::measure::{LabAddresses, LabEnvironment};

pub struct Live {
    pub addresses: LabAddresses,
    pub environment: LabEnvironment,
    pub monitor: Monitor,
    pub supervisor: Arc<Supervisor>,
    pub pages: OpenPages,
    pub executor: &'static str,
    /// Made for the first page, so that a lab which nobody watches never pays for it.
    catalogue: OnceLock<Catalogue>,
}

impl Live {
    pub fn new(addresses: LabAddresses, config: &Config, monitor: Monitor) -> Self {
        Self {
            addresses,
            environment: config.postgres.database.environment(config.postgres.allow_remote),
            monitor,
            supervisor: Supervisor::new(),
            pages: OpenPages::default(),
            executor: if config.executor == ExecutorKind::Dotnet { "dotnet" } else { "tokio" },
            catalogue: OnceLock::new(),
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::new(&self.addresses, self.executor))
    }
}
