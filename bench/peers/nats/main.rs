//! The limit for draining jobs on NATS: the lab's acknowledged writes, and nothing else.
//!
//! `bare-nats URL JOBS` works on the streams that a lab has made. It fills them, and prints the jobs
//! a second at which it then saves each as running, saves it as completed, stores its next ticket
//! and acknowledges its last. It reads and parses nothing, since it knows each record's revision.

use std::time::Instant;

use anyhow::{Context as _, Result, anyhow};
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, Context, Message};
use futures_util::{StreamExt, TryStreamExt, stream};

/// The lab's default for --job-workers.
const AT_ONCE: usize = 256;
/// The sizes of the lab's records.
const QUEUED: &[u8] = &[b' '; 220];
const RUNNING: &[u8] = &[b' '; 340];
const COMPLETED: &[u8] = &[b' '; 320];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let argument = |number| std::env::args().nth(number).context("usage: bare-nats URL JOBS");
    let nats = jetstream::new(async_nats::connect(argument(1)?).await?);
    let jobs: usize = argument(2)?.parse()?;
    let submissions = stream::iter(0..jobs).map(|number| submit(&nats, number));
    let revisions: Vec<u64> = submissions.buffered(AT_ONCE).try_collect().await?;

    let consumer: PullConsumer =
        nats.get_consumer_from_stream("starvelab", "STARVELAB_RUN").await?;
    let began = Instant::now();
    let tickets = consumer.stream().max_messages_per_batch(AT_ONCE).messages().await?;
    let runs = tickets.take(jobs).map(async |ticket| run(&nats, ticket?, &revisions).await);
    runs.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    println!("{:.0}", jobs as f64 / began.elapsed().as_secs_f64());
    Ok(())
}

async fn submit(nats: &Context, number: usize) -> Result<u64> {
    let id = format!("{number:036}");
    nats.publish(format!("starvelab.run.{id}"), QUEUED.into()).await?.await?;
    swap(nats, &id, 0, QUEUED).await
}

async fn run(nats: &Context, ticket: Message, revisions: &[u64]) -> Result<()> {
    let id = ticket.subject.trim_start_matches("starvelab.run.");
    let running = swap(nats, id, revisions[id.parse::<usize>()?], RUNNING).await?;
    swap(nats, id, running, COMPLETED).await?;
    nats.publish(format!("starvelab.expire.{id}"), "".into()).await?.await?;
    let reply = ticket.reply.clone().ok_or_else(|| anyhow!("a ticket has no reply subject"))?;
    nats.client().request(reply, "+ACK".into()).await?;
    Ok(())
}

async fn swap(nats: &Context, id: &str, revision: u64, record: &'static [u8]) -> Result<u64> {
    let message =
        PublishMessage::build().payload(record.into()).expected_last_subject_sequence(revision);
    Ok(nats.send_publish(format!("starvelab.record.job.{id}"), message).await?.await?.sequence)
}
