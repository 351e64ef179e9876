//! A fixed number of places, and a quick refusal for whoever comes after.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::http::Problem;

pub struct Bulkhead {
    what: &'static str,
    size: usize,
    places: Arc<Semaphore>,
}

impl Bulkhead {
    pub fn new(what: &'static str, size: usize) -> Self {
        Self { what, size, places: Arc::new(Semaphore::new(size)) }
    }

    /// A place, which is given back when dropped; or 503 with `Retry-After`.
    pub fn enter(&self) -> Result<OwnedSemaphorePermit, Problem> {
        let full = |_| Problem::busy(format!("all {} {} are taken", self.size, self.what));
        self.places.clone().try_acquire_owned().map_err(full)
    }
}
