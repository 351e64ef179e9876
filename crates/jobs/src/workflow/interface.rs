//! What a workflow engine offers, and what it is given.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use crate::metrics::PatternMetrics;
use crate::model::{Job, JobId};
use crate::store::{Result, Watch};
use crate::webhook::Sender;

/// The methods mean what those of a [`Store`](crate::store::Store) do.
#[async_trait]
pub trait Workflows: Send + Sync {
    /// Gives the job its id. The flag is false if an earlier job had its idempotency key.
    async fn start(&self, job: Job) -> Result<(Arc<Job>, bool)>;

    async fn get(&self, id: JobId) -> Result<Arc<Job>>;

    /// Available once `publish` is done, since the webhook's receiver may fetch it before answering.
    async fn result(&self, id: JobId) -> Result<String>;

    async fn watch(&self, id: JobId) -> Result<Watch>;

    /// Returns when the steps are undone, or the workflow has ended in another way. From `notify`
    /// on it is too late, and the job is returned as it is.
    async fn cancel(&self, id: JobId) -> Result<Arc<Job>>;
}

/// What the steps work with.
#[cfg_attr(not(feature = "temporal"), expect(dead_code, reason = "only Temporal runs steps"))]
pub struct StepContext {
    /// Where reports are published.
    pub folder: PathBuf,
    pub sender: Arc<Sender>,
    pub meter: PatternMetrics,
    /// How many steps run at once. With 0, workflows are only started.
    pub at_once: usize,
}
