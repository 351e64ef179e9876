//! What the live page's routes share.

use std::sync::OnceLock;

use starvelab_probe::Monitor;

use super::catalogue::Catalogue;
use super::flags::Flags;
use super::supervisor::Supervisor;
use crate::app::events::OpenPages;
use crate::measure::LabAddresses;

pub struct Live {
    pub addresses: LabAddresses,
    pub monitor: Monitor,
    pub supervisor: Supervisor,
    pub pages: OpenPages,
    flags: Flags,
    /// Made for the first page, so that a lab which nobody watches never pays for it.
    catalogue: OnceLock<Catalogue>,
}

impl Live {
    pub fn new(addresses: LabAddresses, flags: Flags, monitor: Monitor) -> Self {
        Self {
            addresses,
            monitor,
            supervisor: Supervisor::new(),
            pages: OpenPages::default(),
            flags,
            catalogue: OnceLock::new(),
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::new(&self.addresses, &self.flags))
    }
}
