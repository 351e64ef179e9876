//! Each job's state: one message on its own subject, replaced by compare-and-swap.

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::json::{decode, encode};
use super::streams::{RECORDS, Streams, refusal, unavailable};
use super::tickets::AckHandle;
use crate::model::{Job, JobId};
use crate::store::{Result, StoreError};

const MAX_RACES: usize = 100;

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
pub struct Records(pub Streams);

impl Records {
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
        for _ in 0..MAX_RACES {
            let before = self.get(id).await?;
            let mut record = before.clone();
            let outcome = change(&mut record)?;
            if record == before
                || self.swap(&job_name(id), before.revision, encode(&record)).await?
            {
                return Ok((record, outcome));
            }
        }
        Err(contended())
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
            self.0.delete(RECORDS, message.sequence).await?;
        }
        self.0.delete(RECORDS, record.revision).await
    }

    /// Stores `value` unless the name has one, and returns the one that it has.
    pub async fn first_wins(&self, name: &str, value: Bytes) -> Result<Bytes> {
        for _ in 0..MAX_RACES {
            if self.swap(name, 0, value.clone()).await? {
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
        self.0.last(RECORDS, &subject(name)).await
    }

    async fn swap(&self, name: &str, revision: u64, value: Bytes) -> Result<bool> {
        let message =
            PublishMessage::build().payload(value).expected_last_subject_sequence(revision);
        let context = self.0.connected()?;
        let Err(error) = async { context.send_publish(subject(name), message).await?.await }.await
        else {
            return Ok(true);
        };
        match refusal(&error).map(|refusal| refusal.error_code()) {
            // From 2.11 on, a cluster gives the second code while another write is in flight.
            Some(
                ErrorCode::STREAM_WRONG_LAST_SEQUENCE
                | ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT,
            ) => Ok(false),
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
