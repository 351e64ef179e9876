//! Each job's state: one message on its own subject, replaced by compare-and-swap.

use std::collections::HashMap;
use std::sync::Arc;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::json::{decode, encode};
use super::streams::{RECORDS, Streams, refusal, unavailable};
use super::tickets::AckHandle;
use crate::model::{Job, JobId};
use crate::store::{Result, StoreError};

const MAX_RACES: usize = 100;
const MAX_REMEMBERED: usize = 1024;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub job: Job,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub csv: Option<String>,
    /// The ticket that the job was last claimed with, in its present phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<AckHandle>,
    /// The message that this was read from.
    #[serde(skip)]
    pub revision: u64,
}

#[derive(Clone)]
pub struct Records {
    pub streams: Streams,
    /// Leased jobs as this process last saved them. Their next change is most likely its own, and
    /// then needs no read. If it is not, the swap fails.
    remembered: Arc<Mutex<HashMap<JobId, Record>>>,
}

impl Records {
    pub fn new(streams: Streams) -> Self {
        Self { streams, remembered: Arc::default() }
    }

    pub async fn get(&self, id: JobId) -> Result<Record> {
        let message = self.read(&job_name(id)).await?.ok_or(StoreError::NotFound)?;
        Ok(Record { revision: message.sequence, ..decode(&message.payload)? })
    }

    /// Reads, changes and saves a record, and starts again if someone else saved it meanwhile.
    pub async fn edit<T>(
        &self,
        id: JobId,
        change: impl Fn(&mut Record) -> Result<T>,
    ) -> Result<(Record, T)> {
        let mut remembered = self.remembered.lock().remove(&id);
        for _ in 0..MAX_RACES {
            let is_current = remembered.is_none();
            let before = match remembered.take() {
                Some(record) => record,
                None => self.get(id).await?,
            };
            let mut record = before.clone();
            let outcome = change(&mut record);
            let changed = outcome.is_ok() && record != before;
            let is_settled = if changed { self.save(&mut record).await? } else { is_current };
            if is_settled {
                return Ok((record, outcome?));
            }
        }
        Err(contended())
    }

    /// False if someone else has saved it since it was read.
    async fn save(&self, record: &mut Record) -> Result<bool> {
        let name = job_name(record.job.id);
        let Some(revision) = self.swap(&name, record.revision, encode(record)).await? else {
            return Ok(false);
        };
        record.revision = revision;
        if record.job.leased {
            let mut remembered = self.remembered.lock();
            // Nothing else removes a job whose lease was lost.
            if remembered.len() == MAX_REMEMBERED {
                remembered.clear();
            }
            remembered.insert(record.job.id, record.clone());
        }
        Ok(true)
    }

    /// The job that has this idempotency key.
    pub async fn by_key(&self, key: &str) -> Result<Record> {
        let message = self.read(&key_name(key)).await?.ok_or(StoreError::NotFound)?;
        self.get(decode::<Job>(&message.payload)?.id).await
    }

    /// Records a new job, or else the earlier one that has its key, and returns that. It may be
    /// repeated: whoever holds the job's ticket finishes this if the submitter died.
    pub async fn admit(&self, mut job: Job) -> Result<Job> {
        if let Some(name) = job.idempotency_key.as_deref().map(key_name) {
            job = decode(&self.first_wins(&name, encode(&job)).await?)?;
        }
        let record = Record { job, csv: None, receipt: None, revision: 0 };
        let stored = self.first_wins(&job_name(record.job.id), encode(&record)).await?;
        Ok(decode::<Record>(&stored)?.job)
    }

    /// The key goes first: one that outlived its job would bring the job back.
    pub async fn remove(&self, record: &Record) -> Result<()> {
        if let Some(key) = &record.job.idempotency_key
            && let Some(message) = self.read(&key_name(key)).await?
            && decode::<Job>(&message.payload)?.id == record.job.id
        {
            self.streams.delete(RECORDS, message.sequence).await?;
        }
        self.streams.delete(RECORDS, record.revision).await
    }

    /// Stores `value` unless the name has one, and returns the one that it has.
    pub async fn first_wins(&self, name: &str, value: Bytes) -> Result<Bytes> {
        for _ in 0..MAX_RACES {
            if self.swap(name, 0, value.clone()).await?.is_some() {
                return Ok(value);
            }
            // The write that won may still be on its way to the replicas.
            if let Some(first) = self.read(name).await? {
                return Ok(first.payload);
            }
        }
        Err(contended())
    }

    async fn read(&self, name: &str) -> Result<Option<StreamMessage>> {
        self.streams.last(RECORDS, &subject(name)).await
    }

    /// The new revision, unless `revision` was not the last.
    async fn swap(&self, name: &str, revision: u64, value: Bytes) -> Result<Option<u64>> {
        let message =
            PublishMessage::build().payload(value).expected_last_subject_sequence(revision);
        let context = self.streams.connected()?;
        let error = match async { context.send_publish(subject(name), message).await?.await }.await
        {
            Ok(stored) => return Ok(Some(stored.sequence)),
            Err(error) => error,
        };
        match refusal(&error).map(|refusal| refusal.error_code()) {
            // From 2.11 on, a cluster gives the second code while another write is in flight.
            Some(
                ErrorCode::STREAM_WRONG_LAST_SEQUENCE
                | ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT,
            ) => Ok(None),
            _ => Err(unavailable(error)),
        }
    }
}

fn contended() -> StoreError {
    unavailable("other writes keep coming first")
}

fn subject(name: &str) -> String {
    format!("starvelab.record.{name}")
}

fn job_name(id: JobId) -> String {
    format!("job.{id}")
}

/// A key is any text, and in a subject some characters are wildcards.
fn key_name(key: &str) -> String {
    format!("key.{}", BASE64_URL_SAFE_NO_PAD.encode(key))
}
