//! The store for many machines: NATS JetStream.
//!
//! A job is a [record](records), which holds its state, and a [ticket](tickets), which the broker
//! hands to one worker at a time. The two cannot be written together, so the order is what keeps a
//! job safe: its next ticket is stored before its last is given up. After a crash a job may have a
//! ticket too many, but never too few, and whoever gets one [looks at the record](claim) first.

mod broker;
mod claim;
mod json;
mod phase;
mod records;
mod streams;
#[cfg(test)]
mod tests;
mod tickets;
mod watch;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use async_nats::jetstream::AckKind;
use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use futures_util::future::join_all;

pub use self::broker::Broker;
use self::phase::Phase;
use self::records::{Record, Records};
use self::streams::Streams;
use self::tickets::{Ticket, Tickets};
use super::{Backlog, Result, Store, StoreError, StoreLimits, Watch};
use crate::model::{Change, Job, JobId, Lease, Queue, Timestamp};

/// The version of the streams' layout and of their messages.
const FORMAT: &str = "1";
const PAUSE: Duration = Duration::from_secs(1);
/// A cluster that has just started needs some seconds to elect its leaders. A single server needs
/// one retry, for when two processes create the streams at once.
const SETUP_RETRIES: usize = 10;

#[derive(Clone)]
pub struct NatsStore {
    streams: Streams,
    records: Records,
    tickets: Tickets,
    limits: StoreLimits,
    secret: Arc<OnceLock<String>>,
}

impl NatsStore {
    /// For a process that accepts jobs. It sets the queue's limit, and expires old jobs for as long
    /// as the current runtime runs.
    pub async fn open(broker: &Broker, limits: StoreLimits) -> anyhow::Result<Self> {
        let store = Self::join(broker, limits).await?;
        store
            .streams
            .set_capacity(limits.capacity)
            .await
            .context("cannot set --job-queue-limit on NATS")?;
        tokio::spawn(store.clone().expire_and_repair());
        Ok(store)
    }

    /// For a process that only works on jobs. `limits` count only if it is the first to arrive.
    pub async fn join(broker: &Broker, limits: StoreLimits) -> anyhow::Result<Self> {
        let streams = Streams::connect(broker).await?;
        let records = Records::new(streams.clone());
        let set_up = || async {
            let consumers = streams.provide(limits).await?;
            anyhow::Ok((consumers, records.first_wins("format", FORMAT.into()).await?))
        };
        let retries = if streams.clustered { SETUP_RETRIES } else { 1 };
        let (consumers, format) = set_up
            .retry(ConstantBuilder::new().with_delay(PAUSE).with_max_times(retries))
            .await
            .map_err(|error| {
                let advice = streams::advice(&error);
                anyhow::anyhow!("cannot set up the job streams on NATS: {error} ({advice})")
            })?;
        ensure!(
            format == FORMAT,
            "the jobs on NATS were stored by a newer starvelab: upgrade this one"
        );
        let tickets = Tickets { streams: streams.clone(), consumers, capacity: limits.capacity };
        Ok(Self { streams, records, tickets, limits, secret: Arc::default() })
    }

    async fn expire_and_repair(self) {
        loop {
            let expired = self.take(Phase::Expire, usize::MAX).await;
            // A pull from a consumer that is gone gets no error, so also ask for a backlog.
            if expired.is_err() || self.tickets.backlog(Phase::Run).await.is_err() {
                tokio::time::sleep(PAUSE).await;
                self.restore().await.ok();
            }
        }
    }

    /// For a broker that has come back without its disk.
    async fn restore(&self) -> anyhow::Result<()> {
        self.streams.connected()?;
        self.streams.provide(self.limits).await?;
        self.records.first_wins("format", FORMAT.into()).await?;
        if let Some(secret) = self.secret.get() {
            self.agree_on_secret(secret.clone()).await?;
        }
        Ok(())
    }

    /// One pull, and the jobs leased by it. A ticket that meets an error comes again by itself.
    async fn take(&self, phase: Phase, most: usize) -> Result<Vec<Arc<Job>>> {
        let tickets = self.tickets.pull(phase, most).await?;
        let claim = async |ticket: Ticket| {
            let outcome =
                claim::claim(&self.records, &self.tickets, self.limits, phase, &ticket).await;
            outcome.inspect_err(|error| tracing::warn!("job {} has to wait: {error}", ticket.id))
        };
        let outcomes = join_all(tickets.into_iter().map(claim)).await;
        Ok(outcomes.into_iter().flatten().flatten().map(Arc::new).collect())
    }

    /// Saves a change to a job. If that moves it to another phase, its ticket follows.
    async fn change<T>(
        &self,
        id: JobId,
        change: impl Fn(&mut Record) -> Result<T>,
    ) -> Result<(Record, T)> {
        let edit = |record: &mut Record| {
            let phase = Phase::of(&record.job);
            let outcome = change(record)?;
            let moved = (Phase::of(&record.job) != phase).then(|| record.receipt.take());
            Ok((moved, outcome))
        };
        let (record, (moved, outcome)) = self.records.edit(id, edit).await?;
        if let Some(receipt) = moved {
            // The change is safe. If this fails, the old ticket comes again and is passed on then.
            self.tickets.pass_on(&record.job, receipt.as_ref()).await.ok();
        }
        Ok((record, outcome))
    }

    async fn by_key_of(&self, job: &Job) -> Result<Option<Job>> {
        let Some(key) = &job.idempotency_key else {
            return Ok(None);
        };
        match self.records.by_key(key).await {
            Err(StoreError::NotFound) => Ok(None),
            found => Ok(Some(found?.job)),
        }
    }
}

#[async_trait]
impl Store for NatsStore {
    fn limits(&self) -> StoreLimits {
        self.limits
    }

    async fn submit(&self, job: Job) -> Result<Arc<Job>> {
        if let Some(earlier) = self.by_key_of(&job).await? {
            return Ok(Arc::new(earlier));
        }
        let id = job.id;
        let ticket = self.tickets.issue(&job).await?;
        let stored = self.records.admit(job).await?;
        if stored.id != id {
            // Another request with the key came first. A worker would discard this ticket too.
            self.streams.delete(Phase::Run.stream(), ticket).await.ok();
        }
        Ok(Arc::new(stored))
    }

    async fn get(&self, id: JobId) -> Result<Arc<Job>> {
        Ok(Arc::new(self.records.get(id).await?.job))
    }

    async fn result(&self, id: JobId) -> Result<String> {
        self.records.get(id).await?.csv.ok_or(StoreError::NotFound)
    }

    async fn watch(&self, id: JobId) -> Result<Watch> {
        watch::watch(self.records.clone(), id).await
    }

    async fn claim(&self, queue: Queue, most: usize) -> Result<Vec<Arc<Job>>> {
        loop {
            let jobs = self.take(queue.into(), most).await?;
            if !jobs.is_empty() {
                return Ok(jobs);
            }
        }
    }

    async fn renew(&self, lease: Lease) -> Result<()> {
        let Record { job, receipt, .. } = self.records.get(lease.id).await?;
        job.check(lease)?;
        self.tickets.answer(&receipt.ok_or(StoreError::LeaseLost)?, AckKind::Progress).await
    }

    async fn update(&self, lease: Lease, change: Change) -> Result<Arc<Job>> {
        let apply = |record: &mut Record| {
            record.job.apply(lease, &change)?;
            if let Change::Complete { csv } = &change {
                record.csv = Some(csv.clone());
            }
            Ok(())
        };
        let (Record { job, receipt, .. }, ()) = self.change(lease.id, apply).await?;
        if let Some(receipt) = receipt.filter(|_| !job.leased) {
            // If this fails, the ticket comes again when its lease would have lapsed.
            self.tickets.postpone(&receipt, job.due_at.since(Timestamp::now())).await.ok();
        }
        Ok(Arc::new(job))
    }

    async fn cancel(&self, id: JobId) -> Result<(Arc<Job>, bool)> {
        let (record, by_this_call) = self.change(id, |record| Ok(record.job.cancel())).await?;
        Ok((Arc::new(record.job), by_this_call))
    }

    async fn backlog(&self, queue: Queue) -> Result<Backlog> {
        self.tickets.backlog(queue.into()).await
    }

    async fn agree_on_secret(&self, proposal: String) -> Result<String> {
        let agreed = self.records.first_wins("webhook-secret", proposal.into()).await?;
        Ok(self.secret.get_or_init(|| String::from_utf8_lossy(&agreed).into_owned()).clone())
    }
}
