//! What the live page's routes share.

use std::sync::OnceLock;

use starvelab_probe::Monitor;

use super::catalogue::Catalogue;
use super::flags::Flags;
use super::supervisor::Supervisor;
use crate::lab::bulkhead::Bulkhead;
use crate::measure::LabAddresses;

const MAX_OPEN_PAGES: usize = 64;

pub struct Live {
    pub addresses: LabAddresses,
    pub monitor: Monitor,
    pub supervisor: Supervisor,
    pub pages: Bulkhead,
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
            pages: Bulkhead::new("open live pages", MAX_OPEN_PAGES),
            flags,
            catalogue: OnceLock::new(),
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::new(&self.addresses, &self.flags))
    }
}
