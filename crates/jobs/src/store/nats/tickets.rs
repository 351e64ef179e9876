//! Whose turn it is: a work-queue message for each job, in the lane that the job waits in.

use std::fmt::Display;
use std::future::ready;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use bytes::Bytes;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::records::encode;
use super::streams::{CONSUMER, Streams, TIMEOUT, found, refusal, unavailable};
use crate::store::{Backlog, Result, StoreError};
use crate::{Job, JobId, Queue, Timestamp};

/// A pull dies unnoticed with its server, so none lasts long.
const PULL_FOR: Duration = Duration::from_secs(2);
const MAX_PULL: usize = 256;

/// In the order that a job goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Run,
    Deliver,
    Expire,
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::Run, Self::Deliver, Self::Expire];

    pub fn of(job: &Job) -> Self {
        job.due().map_or(Self::Expire, Self::from)
    }

    pub fn stream(self) -> &'static str {
        ["STARVELAB_RUN", "STARVELAB_DELIVER", "STARVELAB_EXPIRE"][self as usize]
    }

    pub fn subject(self, job: impl Display) -> String {
        format!("starvelab.{}.{job}", ["run", "deliver", "expire"][self as usize])
    }
}

impl From<Queue> for Lane {
    fn from(queue: Queue) -> Self {
        match queue {
            Queue::Run => Self::Run,
            Queue::Deliver => Self::Deliver,
        }
    }
}

pub struct Ticket {
    pub id: JobId,
    /// In the `Run` lane, the job as it was submitted.
    pub payload: Bytes,
    pub receipt: Receipt,
}

/// What any process needs to answer for a ticket that was handed out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub sequence: u64,
    reply: String,
}

impl Ticket {
    fn read(message: Message) -> Option<Self> {
        Some(Self {
            id: message.subject.rsplit('.').next()?.parse().ok()?,
            payload: message.payload.clone(),
            receipt: Receipt {
                sequence: message.info().ok()?.stream_sequence,
                reply: message.reply.as_ref()?.to_string(),
            },
        })
    }
}

#[derive(Clone)]
pub struct Tickets {
    pub streams: Streams,
    /// One for each lane.
    pub consumers: Vec<PullConsumer>,
    pub capacity: usize,
}

impl Tickets {
    /// Adds a ticket to the lane that the job is in, and returns its sequence number.
    pub async fn issue(&self, job: &Job) -> Result<u64> {
        let lane = Lane::of(job);
        let payload = if lane == Lane::Run { encode(job) } else { Bytes::new() };
        let context = self.streams.connected()?;
        match async { context.publish(lane.subject(job.id), payload).await?.await }.await {
            Ok(stored) => Ok(stored.sequence),
            // A full disk has the same error code, so only the words tell.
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
    pub async fn pull(&self, lane: Lane, most: usize) -> Result<Vec<Ticket>> {
        self.streams.connected()?;
        let pull = self.consumers[lane as usize].fetch().max_messages(most.min(MAX_PULL));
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

    pub async fn answer(&self, receipt: &Receipt, answer: AckKind) -> Result<()> {
        let client = self.streams.connected()?.client();
        let request = async_nats::Request::new().payload(answer.into()).timeout(Some(TIMEOUT));
        client.send_request(receipt.reply.clone(), request).await.map(drop).map_err(unavailable)
    }

    /// Hands a ticket back, to come again after `pause`.
    pub async fn put_off(&self, receipt: &Receipt, pause: Duration) -> Result<()> {
        self.answer(receipt, AckKind::Nak((!pause.is_zero()).then_some(pause))).await
    }

    /// Removes a job's ticket from the `Run` lane without a receipt, if it has one there.
    pub async fn withdraw(&self, id: JobId) -> Result<()> {
        let stream = Lane::Run.stream();
        match self.streams.last(stream, &Lane::Run.subject(id)).await? {
            Some(ticket) => self.streams.delete(stream, ticket.sequence).await,
            None => Ok(()),
        }
    }

    /// The tickets never handed out. To the broker, one that waits for a retry is still held.
    pub async fn backlog(&self, lane: Lane) -> Result<Backlog> {
        let stream = self.streams.stream(lane.stream()).await?;
        let info = stream.consumer_info(CONSUMER).await.map_err(unavailable)?;
        let next = info.delivered.stream_sequence + 1;
        let first = match info.num_pending {
            0 => None,
            _ => found(stream.get_first_raw_message_by_subject(lane.subject("*"), next).await)?,
        };
        Ok(Backlog {
            depth: info.num_pending,
            first_due: first.map(|ticket| Timestamp::from(SystemTime::from(ticket.time))),
        })
    }
}
