//! Following a job from any instance.
//!
//! The broker republishes each record that it has stored, so a watch is a plain subscription. A KV
//! watch would be a consumer, which a cluster has to agree on, for every stream that a client opens.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use async_nats::header::NATS_SEQUENCE;
use async_nats::{Message, Subscriber};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::json::decode;
use super::records::{Record, Records};
use super::streams::unavailable;
use crate::model::JobId;
use crate::store::{Result, StoreError, Watch};

/// A subscription misses what is sent while it reconnects, so after a silence the record is read again.
const REREAD_AFTER: Duration = Duration::from_secs(5);

pub async fn watch(records: Records, id: JobId) -> Result<Watch> {
    let client = records.streams.connected()?.client();
    let changes = client.subscribe(format!("starvelab.changed.{id}")).await.map_err(unavailable)?;
    let first = records.get(id).await?;
    let follower = Follower { records, id, changes, seen: first.revision };
    let later =
        stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) });
    Ok(stream::once(ready(first)).chain(later).map(|record| Arc::new(record.job)).boxed())
}

struct Follower {
    records: Records,
    id: JobId,
    changes: Subscriber,
    seen: u64,
}

impl Follower {
    async fn next(&mut self) -> Option<Record> {
        loop {
            let record = match timeout(REREAD_AFTER, self.changes.next()).await {
                Ok(change) => republished(&change?)?,
                // Boxed, so that a stream at rest does not carry room for a request.
                Err(_silence) => match Box::pin(self.records.get(self.id)).await {
                    Err(StoreError::Unavailable(_)) => continue,
                    read => read.ok()?,
                },
            };
            if record.revision > self.seen {
                self.seen = record.revision;
                return Some(record);
            }
        }
    }
}

fn republished(message: &Message) -> Option<Record> {
    let revision = message.headers.as_ref()?.get(NATS_SEQUENCE)?.as_str().parse().ok()?;
    Some(Record { revision, ..decode(&message.payload).ok()? })
}
