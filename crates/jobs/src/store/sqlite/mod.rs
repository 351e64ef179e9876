//! The store for one machine: a SQLite file, behind one thread that commits in groups.

mod file;
mod table;
#[cfg(test)]
mod tests;
mod writer;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_stream::wrappers::WatchStream;

use self::table::Table;
use self::writer::Writer;
use super::{Backlog, Result, Store, StoreLimits, Watch};
use crate::model::{Change, Job, JobId, Lease, Queue, Timestamp};

pub struct SqliteStore {
    writer: Writer,
    limits: StoreLimits,
}

impl SqliteStore {
    /// Opens the store in `folder`, or makes it, and queues again what the last process left running.
    pub fn open(folder: &Path, limits: StoreLimits) -> anyhow::Result<Self> {
        let folder = folder.to_owned();
        let writer = Writer::start(move || file::open(&folder, limits))?;
        Ok(Self { writer, limits })
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn limits(&self) -> StoreLimits {
        self.limits
    }

    async fn submit(&self, job: Job) -> Result<Arc<Job>> {
        // Encoding here keeps that work off the one thread that all writes share.
        let json = table::encode(&job);
        let job = Arc::new(job);
        self.writer.write(move |table| table.insert(job, &json)).await
    }

    async fn get(&self, id: JobId) -> Result<Arc<Job>> {
        self.writer.read(move |table| table.load(id).map(Arc::new)).await
    }

    async fn result(&self, id: JobId) -> Result<String> {
        self.writer.read(move |table| table.result(id)).await
    }

    async fn watch(&self, id: JobId) -> Result<Watch> {
        let states = self.writer.read(move |table| table.watch(id)).await?;
        Ok(Box::pin(WatchStream::new(states)))
    }

    async fn claim(&self, queue: Queue, most: usize) -> Result<Vec<Arc<Job>>> {
        loop {
            // Listening before looking, so that no arrival falls between the two.
            let arrival = self.writer.arrival(queue);
            let jobs = self.writer.write(move |table| table.claim(queue, most)).await?;
            if !jobs.is_empty() {
                return Ok(jobs);
            }
            match self.writer.read(move |table| table.next_due(queue)).await? {
                Some(due) => drop(tokio::time::timeout(due.since(Timestamp::now()), arrival).await),
                None => arrival.await,
            }
        }
    }

    async fn renew(&self, lease: Lease) -> Result<()> {
        let renew =
            move |table: &mut Table| table.edit(lease.id, None, |job| Ok(job.check(lease)?));
        self.writer.write(renew).await.map(drop)
    }

    async fn update(&self, lease: Lease, change: Change) -> Result<Arc<Job>> {
        let update = move |table: &mut Table| {
            let csv = match &change {
                Change::Complete { csv } => Some(csv.as_str()),
                _ => None,
            };
            table.edit(lease.id, csv, |job| Ok(job.apply(lease, &change)?))
        };
        Ok(self.writer.write(update).await?.0)
    }

    async fn cancel(&self, id: JobId) -> Result<(Arc<Job>, bool)> {
        self.writer.write(move |table| table.edit(id, None, |job| Ok(job.cancel()))).await
    }

    async fn backlog(&self, queue: Queue) -> Result<Backlog> {
        self.writer.read(move |table| table.backlog(queue)).await
    }

    /// Moves the log into the database file, which is then a whole backup by itself.
    async fn checkpoint(&self) {
        let checkpoint =
            |table: &mut Table| Ok(table.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?);
        self.writer.read(checkpoint).await.ok();
    }
}
