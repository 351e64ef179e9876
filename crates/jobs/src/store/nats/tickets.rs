//! Tickets: a work-queue message for each job, which NATS hands to one worker at a time.

use std::future::ready;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use bytes::Bytes;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::json::encode;
use super::phase::Phase;
use super::streams::{CONSUMER, Streams, TIMEOUT, found, refusal, unavailable};
use crate::model::{Job, JobId, Timestamp};
use crate::store::{Backlog, Result, StoreError};

/// A pull dies unnoticed with its server, so none lasts long.
const PULL_FOR: Duration = Duration::from_secs(2);
const MAX_PULL: usize = 256;

pub struct Ticket {
    pub id: JobId,
    /// In the `Run` phase, the job as it was submitted.
    pub payload: Bytes,
    pub receipt: AckHandle,
}

/// What any process needs to acknowledge a ticket that was handed out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AckHandle {
    pub sequence: u64,
    reply: String,
}

impl Ticket {
    fn read(message: Message) -> Option<Self> {
        Some(Self {
            id: message.subject.rsplit('.').next()?.parse().ok()?,
            payload: message.payload.clone(),
            receipt: AckHandle {
                sequence: message.info().ok()?.stream_sequence,
                reply: message.reply.as_ref()?.to_string(),
            },
        })
    }
}

#[derive(Clone)]
pub struct Tickets {
    pub streams: Streams,
    /// One for each phase.
    pub consumers: Vec<PullConsumer>,
    pub capacity: usize,
}

impl Tickets {
    /// Adds a ticket to the phase that the job is in, and returns its sequence number.
    pub async fn issue(&self, job: &Job) -> Result<u64> {
        let phase = Phase::of(job);
        let payload = if phase == Phase::Run { encode(job) } else { Bytes::new() };
        let context = self.streams.connected()?;
        match async { context.publish(phase.subject(job.id), payload).await?.await }.await {
            Ok(stored) => Ok(stored.sequence),
            // A full disk has the same error code, so only the message tells them apart.
            Err(error)
                if refusal(&error)
                    .is_some_and(|why| why.to_string().contains("maximum messages")) =>
            {
                Err(StoreError::Full(self.capacity))
            }
            Err(error) => Err(unavailable(error)),
        }
    }

    /// Waits a while for the first ticket, and takes what else is there, up to `most`.
    pub async fn pull(&self, phase: Phase, most: usize) -> Result<Vec<Ticket>> {
        self.streams.connected()?;
        let pull = self.consumers[phase as usize].fetch().max_messages(most.min(MAX_PULL));
        let batch = pull.expires(PULL_FOR).messages().await.map_err(unavailable)?;
        let mut failure = None;
        let tickets: Vec<_> = batch
            .filter_map(|next| {
                ready(next.map_err(|error| failure = Some(error)).ok().and_then(Ticket::read))
            })
            .collect()
            .await;
        match failure {
            Some(error) if tickets.is_empty() => Err(unavailable(error)),
            _ => Ok(tickets),
        }
    }

    pub async fn answer(&self, receipt: &AckHandle, answer: AckKind) -> Result<()> {
        let client = self.streams.connected()?.client();
        let request = async_nats::Request::new().payload(answer.into()).timeout(Some(TIMEOUT));
        client.send_request(receipt.reply.clone(), request).await.map(drop).map_err(unavailable)
    }

    /// Gives the job a ticket in its new phase, and only then gives up the old one.
    pub async fn pass_on(&self, job: &Job, old: Option<&AckHandle>) -> Result<()> {
        self.issue(job).await?;
        match old {
            Some(receipt) => self.answer(receipt, AckKind::Ack).await,
            None => self.withdraw(job.id).await,
        }
    }

    /// Hands a ticket back, to come again after `pause`.
    pub async fn postpone(&self, receipt: &AckHandle, pause: Duration) -> Result<()> {
        self.answer(receipt, AckKind::Nak((!pause.is_zero()).then_some(pause))).await
    }

    /// Removes a job's ticket from the `Run` phase without acknowledging it, if it has one there.
    pub async fn withdraw(&self, id: JobId) -> Result<()> {
        let stream = Phase::Run.stream();
        match self.streams.last(stream, &Phase::Run.subject(id)).await? {
            Some(ticket) => self.streams.delete(stream, ticket.sequence).await,
            None => Ok(()),
        }
    }

    /// The tickets never handed out. To the broker, one that waits for a retry is still held.
    pub async fn backlog(&self, phase: Phase) -> Result<Backlog> {
        let stream = self.streams.stream(phase.stream()).await?;
        let info = stream.consumer_info(CONSUMER).await.map_err(unavailable)?;
        let next = info.delivered.stream_sequence + 1;
        let first = match info.num_pending {
            0 => None,
            _ => found(stream.get_first_raw_message_by_subject(phase.subject("*"), next).await)?,
        };
        Ok(Backlog {
            depth: info.num_pending,
            first_due: first.map(|ticket| Timestamp::from(SystemTime::from(ticket.time))),
        })
    }
}
