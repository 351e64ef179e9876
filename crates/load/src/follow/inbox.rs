//! The callbacks that have come.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::end::End;

/// Where a callback and its client meet. Either may be first: a quick job overtakes its own 202.
#[derive(Clone, Debug, Default)]
pub struct Inbox(Arc<Mutex<HashMap<String, Arc<SetOnce<End>>>>>);

impl Inbox {
    pub(super) async fn wait_for(&self, id: &str) -> End {
        // The slot stays, since with one idempotency key many arrivals wait for one job.
        self.slot(id).wait().await.clone()
    }

    pub(crate) fn slot(&self, id: &str) -> Arc<SetOnce<End>> {
        self.0.lock().entry(id.to_owned()).or_default().clone()
    }
}
