//! What a route's layers count for one request. It goes with the request's synchronous work to
//! whichever thread runs it, and so lasts exactly as long as that work.

use std::sync::Arc;
use std::time::Instant;

use http::request::Parts;
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;

use super::offloads::Offload;

pub struct Ticket {
    arrived: Instant,
    offload: Option<Arc<Mutex<Offload>>>,
    _permit: Option<Arc<OwnedSemaphorePermit>>,
}

impl Ticket {
    pub fn take(request: &mut Parts) -> Self {
        let extensions = &mut request.extensions;
        Self { arrived: Instant::now(), offload: extensions.remove(), _permit: extensions.remove() }
    }

    /// Marks the start of a call, and says from when `--max-hold` counts. A wait for a lock is
    /// part of the hang, but a wait in a pool's queue is not, as it holds no thread.
    pub fn start_call(&self) -> Instant {
        let Some(offload) = &self.offload else {
            return self.arrived;
        };
        offload.lock().start();
        Instant::now()
    }
}
