//! What the store keeps on the broker, and the calls to it.

use std::error::Error;
use std::fmt::Display;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind, PublishError};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{
    self, DeleteMessageErrorKind, DiscardPolicy, RawMessageError, RawMessageErrorKind, Republish,
    RetentionPolicy, Stream,
};
use async_nats::jetstream::{self, Context, ContextBuilder, ErrorCode};

use super::broker::Broker;
use super::phase::Phase;
use crate::store::{Result, StoreError, StoreLimits};

pub const RECORDS: &str = "STARVELAB_RECORDS";
pub const CONSUMER: &str = "starvelab";
/// How soon a client hears 503 from a broker that is connected and does not answer.
pub const TIMEOUT: Duration = Duration::from_secs(2);
/// Jobs expire in order, so only the oldest need a timer on the broker.
const EXPIRING_AT_ONCE: i64 = 1024;
const UNLIMITED: i64 = -1;

#[derive(Clone)]
pub struct Streams {
    context: Context,
    pub clustered: bool,
    replicas: Option<usize>,
    max_bytes: i64,
}

impl Streams {
    pub async fn connect(broker: &Broker) -> anyhow::Result<Self> {
        let client = broker.connect().await?;
        Ok(Self {
            clustered: client.server_info().cluster.is_some(),
            replicas: broker.nats_replicas,
            max_bytes: broker.nats_stream_mb.map_or(UNLIMITED, |mb| mb as i64 * 1_000_000),
            context: ContextBuilder::new().timeout(TIMEOUT).build(client),
        })
    }

    /// Makes whatever is missing, and returns the consumer of each phase.
    pub async fn provide(&self, limits: StoreLimits) -> anyhow::Result<Vec<PullConsumer>> {
        let records = stream::Config {
            name: RECORDS.into(),
            subjects: vec!["starvelab.record.>".into()],
            max_messages_per_subject: 1,
            republish: Some(Republish {
                source: "starvelab.record.job.>".into(),
                destination: "starvelab.changed.>".into(),
                headers_only: false,
            }),
            ..Default::default()
        };
        self.get_or_create(records).await?;

        let mut consumers = Vec::new();
        for phase in Phase::ALL {
            let tickets = stream::Config {
                name: phase.stream().into(),
                subjects: vec![phase.subject("*")],
                retention: RetentionPolicy::WorkQueue,
                max_messages: if phase == Phase::Run { limits.capacity as i64 } else { UNLIMITED },
                ..Default::default()
            };
            let consumer = pull::Config {
                durable_name: Some(CONSUMER.into()),
                ack_policy: AckPolicy::Explicit,
                ack_wait: limits.lease,
                // A ticket that used up its deliveries would stay in the stream, its job unfinished
                // for ever. So the job counts its own attempts, and a worker marks it failed.
                max_deliver: UNLIMITED,
                max_ack_pending: if phase == Phase::Expire { EXPIRING_AT_ONCE } else { UNLIMITED },
                ..Default::default()
            };
            let stream = self.get_or_create(tickets).await?;
            consumers.push(stream.get_or_create_consumer(CONSUMER, consumer).await?);
        }
        Ok(consumers)
    }

    async fn get_or_create(&self, config: stream::Config) -> anyhow::Result<Stream> {
        // When it is full, a stream must refuse new messages and not drop the oldest.
        let config =
            stream::Config { max_bytes: self.max_bytes, discard: DiscardPolicy::New, ..config };
        let with_replicas = |num_replicas| {
            self.context.get_or_create_stream(stream::Config { num_replicas, ..config.clone() })
        };
        let usual = if self.clustered { 3 } else { 1 };
        let mut stream = with_replicas(self.replicas.unwrap_or(usual)).await;
        // A lone leaf node gives its own name as its cluster's.
        let refusal = stream.as_ref().err().and_then(error_code);
        if self.replicas.is_none() && refusal == Some(ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED) {
            stream = with_replicas(1).await;
        }
        let stream = stream?;
        // Unfinished jobs can fill a stream, and then none of them can finish until it has grown.
        let existing = &stream.cached_info().config;
        if (1..self.max_bytes).contains(&existing.max_bytes) {
            let larger = stream::Config { max_bytes: self.max_bytes, ..existing.clone() };
            self.context.update_stream(larger).await?;
        }
        Ok(stream)
    }

    pub async fn set_capacity(&self, capacity: usize) -> anyhow::Result<()> {
        let stream = self.context.get_stream(Phase::Run.stream()).await?;
        let info = stream.cached_info();
        if info.config.max_messages != capacity as i64 {
            // The broker would make room by deleting the oldest tickets.
            let lower = (capacity as i64) < info.config.max_messages;
            if lower && info.state.messages > 0 {
                let (limit, jobs) = (info.config.max_messages, info.state.messages);
                tracing::warn!(
                    "--job-queue-limit stays at {limit}: it is lowered only on an empty queue, and this has {jobs} jobs"
                );
                return Ok(());
            }
            let config = stream::Config { max_messages: capacity as i64, ..info.config.clone() };
            self.context.update_stream(config).await?;
        }
        Ok(())
    }

    /// Fails at once without a connection, where the client would queue the call and wait.
    pub fn connected(&self) -> Result<&Context> {
        match self.context.client().connection_state() {
            State::Connected => Ok(&self.context),
            _ => Err(unavailable("there is no connection")),
        }
    }

    pub async fn stream(&self, name: &str) -> Result<Stream<()>> {
        self.connected()?.get_stream_no_info(name).await.map_err(unavailable)
    }

    /// Asks the stream's leader. A replica, which a KV bucket would ask, may be behind.
    pub async fn last(&self, stream: &str, subject: &str) -> Result<Option<StreamMessage>> {
        found(self.stream(stream).await?.get_last_raw_message_by_subject(subject).await)
    }

    /// It is no error if the message is gone already.
    pub async fn delete(&self, stream: &str, sequence: u64) -> Result<()> {
        let Err(error) = self.stream(stream).await?.delete_message(sequence).await else {
            return Ok(());
        };
        let gone = [ErrorCode::SEQUENCE_NOT_FOUND, ErrorCode::STREAM_MESSAGE_DELETE_FAILED];
        match error.kind() {
            DeleteMessageErrorKind::JetStream(cause) if gone.contains(&cause.error_code()) => {
                Ok(())
            }
            _ => Err(unavailable(error)),
        }
    }
}

/// What to do about a failure of [`Streams::provide`].
pub fn advice(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref().and_then(error_code) {
        Some(ErrorCode::STREAM_MAX_BYTES_REQUIRED) => "set one with --nats-stream-mb, such as 256",
        Some(
            ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED
            | ErrorCode::STORAGE_RESOURCES_EXCEEDED
            | ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
        ) => "the account must have room for four streams of --nats-stream-mb, on each replica",
        Some(ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED | ErrorCode::CLUSTER_NO_PEERS) => {
            "it needs as many servers with room as --nats-replicas"
        }
        Some(ErrorCode::MAXIMUM_STREAMS_LIMIT) => "the account must allow four more streams",
        _ => "it needs JetStream, which `nats-server -js` turns on, and the right to use it",
    }
}

fn error_code(error: &CreateStreamError) -> Option<ErrorCode> {
    match error.kind() {
        CreateStreamErrorKind::JetStream(refusal) => Some(refusal.error_code()),
        _ => None,
    }
}

pub fn found(
    reply: std::result::Result<StreamMessage, RawMessageError>,
) -> Result<Option<StreamMessage>> {
    match reply {
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        reply => reply.map(Some).map_err(unavailable),
    }
}

/// The broker's own reason for refusing a message.
pub fn refusal(error: &PublishError) -> Option<&jetstream::Error> {
    error.source()?.downcast_ref()
}

pub fn unavailable(cause: impl Display) -> StoreError {
    StoreError::Unavailable(format!("NATS: {cause}"))
}
