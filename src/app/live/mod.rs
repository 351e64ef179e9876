//! The live page's server side. `assets/live/` is the page itself.
//!
//! All of it runs on the control thread, so the page stays live while the subject hangs. The load
//! runs in a child process, so that it does not count as the subject's CPU.

mod catalogue;
pub mod child;
mod choice;
mod clock;
mod feed;
mod flags;
mod routes;
mod supervisor;

use std::sync::OnceLock;

use self::catalogue::Catalogue;
pub use self::flags::Flags;
pub use self::routes::routes;
use self::supervisor::Supervisor;
use crate::lab::bulkhead::Bulkhead;
use crate::measure::LabAddresses;

const MAX_OPEN_PAGES: usize = 64;

pub struct Live {
    addresses: LabAddresses,
    flags: Flags,
    /// Made for the first page, so that a lab which nobody watches never pays for it.
    catalogue: OnceLock<Catalogue>,
    supervisor: Supervisor,
    pages: Bulkhead,
}

impl Live {
    pub fn new(addresses: LabAddresses, flags: Flags) -> Self {
        Self {
            addresses,
            flags,
            catalogue: OnceLock::new(),
            supervisor: Supervisor::new(),
            pages: Bulkhead::new("places for live pages", MAX_OPEN_PAGES),
        }
    }

    fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::new(&self.addresses, &self.flags))
    }
}
