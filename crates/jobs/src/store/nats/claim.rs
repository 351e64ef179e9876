//! What to do with a ticket, given what its job's record says.

use std::time::Duration;

use async_nats::jetstream::AckKind;

use super::json::decode;
use super::phase::Phase;
use super::records::{Record, Records};
use super::tickets::{AckHandle, Ticket, Tickets};
use crate::model::{Job, Timestamp};
use crate::store::{Result, StoreError, StoreLimits};

const WAIT_FOR_LEADER: Duration = Duration::from_secs(1);
/// So that a shorter `--job-retention` soon applies to the jobs that already wait.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

enum Decision {
    Leased,
    Expired,
    Wait(Duration),
    /// The job has left the ticket's phase, and may have no ticket in its new one.
    PassOn,
}

/// Returns the job if the ticket won a lease on it.
pub async fn claim(
    records: &Records,
    tickets: &Tickets,
    limits: StoreLimits,
    phase: Phase,
    ticket: &Ticket,
) -> Result<Option<Job>> {
    let receipt = &ticket.receipt;
    let edit = || records.edit(ticket.id, |record| Ok(decide(record, phase, receipt, limits)));
    let (record, decision) = match edit().await {
        Err(StoreError::NotFound) if is_new_job(records, phase, ticket).await? => edit().await?,
        Err(StoreError::NotFound) => {
            tickets.answer(receipt, AckKind::Ack).await?;
            return Ok(None);
        }
        decided => decided?,
    };
    match decision {
        Decision::Leased => return Ok(Some(record.job)),
        Decision::Wait(pause) => tickets.postpone(receipt, pause.min(LONGEST_PAUSE)).await?,
        Decision::PassOn => tickets.pass_on(&record.job, Some(receipt)).await?,
        Decision::Expired => {
            // A ticket left in `Run` would bring the job back.
            tickets.withdraw(ticket.id).await?;
            records.remove(&record).await?;
            tickets.answer(receipt, AckKind::Ack).await?;
        }
    }
    Ok(None)
}

/// Whether a ticket without a record is a new job whose submitter has not stored it yet. Otherwise the
/// job has expired, or its key belongs to another.
async fn is_new_job(records: &Records, phase: Phase, ticket: &Ticket) -> Result<bool> {
    Ok(phase == Phase::Run && records.admit(decode(&ticket.payload)?).await?.id == ticket.id)
}

fn decide(record: &mut Record, phase: Phase, receipt: &AckHandle, limits: StoreLimits) -> Decision {
    let job = &mut record.job;
    if Phase::of(job) > phase {
        return Decision::PassOn;
    }
    if Phase::of(job) < phase {
        // A leader that has just been elected may be behind.
        return Decision::Wait(WAIT_FOR_LEADER);
    }
    // The holder's own ticket comes again only when its lease has lapsed. Any other is a spare.
    if job.leased && record.receipt.as_ref().is_some_and(|held| held.sequence != receipt.sequence) {
        return Decision::Wait(limits.lease);
    }
    let kept_for = if phase == Phase::Expire { limits.retention } else { Duration::ZERO };
    let early = (job.due_at + kept_for).since(Timestamp::now());
    if !early.is_zero() {
        return Decision::Wait(early);
    }
    if phase == Phase::Expire {
        return Decision::Expired;
    }
    job.claim();
    record.receipt = Some(receipt.clone());
    Decision::Leased
}
