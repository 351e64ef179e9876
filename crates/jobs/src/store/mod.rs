//! Where durable jobs are kept: a queue with leases.

#[cfg(test)]
pub mod behaviour;
mod nats;
mod sqlite;
#[cfg(test)]
mod version_1;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

pub use self::nats::{Broker, NatsStore};
pub use self::sqlite::SqliteStore;
use crate::model::{Change, Job, JobId, Lease, LeaseLost, Queue, Timestamp};

/// Any number of tasks may call a store at once, from any runtime. What a call changed is durable
/// when it returns `Ok`. After `Unavailable` it may or may not have happened.
#[async_trait]
pub trait Store: Send + Sync {
    fn limits(&self) -> StoreLimits;

    /// Stores a new job and returns it. If a stored job has its idempotency key, returns that one
    /// instead, even when the queue is full.
    async fn submit(&self, job: Job) -> Result<Arc<Job>>;

    async fn get(&self, id: JobId) -> Result<Arc<Job>>;

    /// The CSV of a completed job, and `NotFound` for any other.
    async fn result(&self, id: JobId) -> Result<String>;

    async fn watch(&self, id: JobId) -> Result<Watch>;

    /// Waits until jobs are due in `queue`, and leases from one to `most` of them ([`Job::claim`]).
    /// A job whose lease has lapsed is due again.
    async fn claim(&self, queue: Queue, most: usize) -> Result<Vec<Arc<Job>>>;

    /// Makes a lease last for another [`StoreLimits::lease`].
    async fn renew(&self, lease: Lease) -> Result<()>;

    /// Saves [`Job::apply`], and with it the result, the retry or the delivery that follows.
    async fn update(&self, lease: Lease, change: Change) -> Result<Arc<Job>>;

    /// Saves [`Job::cancel`]. The flag tells whether this call was the one that cancelled it.
    async fn cancel(&self, id: JobId) -> Result<(Arc<Job>, bool)>;

    async fn backlog(&self, queue: Queue) -> Result<Backlog>;

    /// Tidies up at shutdown. Nothing is lost without it.
    async fn checkpoint(&self) {}

    /// The webhook secret of all who share this store: the first that any of them proposed.
    async fn agree_on_secret(&self, proposal: String) -> Result<String> {
        Ok(proposal)
    }
}

/// A job as it is now, then as it changes. It skips states that its reader was too slow for, but
/// never the latest, and never goes back. It ends early only if the store fails.
pub type Watch = BoxStream<'static, Arc<Job>>;

#[derive(Clone, Copy, Debug)]
pub struct StoreLimits {
    /// The most unfinished jobs.
    pub capacity: usize,
    /// How long a job and its key are kept once it is in no queue.
    pub retention: Duration,
    /// How long a lease lasts unless it is renewed.
    pub lease: Duration,
}

impl Default for StoreLimits {
    fn default() -> Self {
        Self {
            capacity: 100_000,
            retention: Duration::from_secs(24 * 3600),
            lease: Duration::from_secs(10),
        }
    }
}

/// The jobs in a queue that nobody holds.
#[derive(Debug, PartialEq, Eq)]
pub struct Backlog {
    pub depth: u64,
    /// When the next in line is, or was, due.
    pub first_due: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error("there is no such job")]
    NotFound,
    #[error("the queue is full, with {0} unfinished jobs (--job-queue-limit)")]
    Full(usize),
    #[error("the job was cancelled or given to another worker")]
    LeaseLost,
    #[error("the stored job is damaged: {0}")]
    Damaged(String),
    #[error("the job store is unavailable: {0}")]
    Unavailable(String),
}

impl From<LeaseLost> for StoreError {
    fn from(_: LeaseLost) -> Self {
        Self::LeaseLost
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;
