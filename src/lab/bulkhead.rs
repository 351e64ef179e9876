//! A concurrency limit with no queue: a request over the limit gets 503 at once.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::http::Problem;

pub struct Bulkhead {
    what: &'static str,
    size: usize,
    permits: Arc<Semaphore>,
}

impl Bulkhead {
    /// `what` names the things that are counted, in the plural, for the error.
    pub fn new(what: &'static str, size: usize) -> Self {
        Self { what, size, permits: Arc::new(Semaphore::new(size)) }
    }

    /// A permit, which is given back when dropped; or 503 with `Retry-After`.
    pub fn enter(&self) -> Result<OwnedSemaphorePermit, Problem> {
        let full =
            |_| Problem::busy(format!("the limit of {} {} is reached", self.size, self.what));
        self.permits.clone().try_acquire_owned().map_err(full)
    }
}
