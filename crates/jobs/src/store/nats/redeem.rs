//! What to do with a ticket, given what its job's record says.

use std::time::Duration;

use async_nats::jetstream::AckKind;

use super::records::{Record, decode};
use super::tickets::{Lane, Receipt, Ticket};
use super::{NatsStore, PAUSE};
use crate::store::{Limits, Result, StoreError};
use crate::{Job, Timestamp};

/// So that a shorter `--job-retention` soon applies to the jobs that already wait.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

enum Verdict {
    Leased,
    Expired,
    Wait(Duration),
    /// The job has left the ticket's lane, and may have no ticket in its new one.
    PassOn,
}

impl NatsStore {
    /// Returns the job if the ticket won a lease on it.
    pub(super) async fn redeem(&self, lane: Lane, ticket: &Ticket) -> Result<Option<Job>> {
        let receipt = &ticket.receipt;
        let judge =
            || self.records.edit(ticket.id, |record| Ok(judge(record, lane, receipt, self.limits)));
        let (record, verdict) = match judge().await {
            Err(StoreError::NotFound) if self.admits(lane, ticket).await? => judge().await?,
            Err(StoreError::NotFound) => {
                self.tickets.answer(receipt, AckKind::Ack).await?;
                return Ok(None);
            }
            judged => judged?,
        };
        match verdict {
            Verdict::Leased => return Ok(Some(record.job)),
            Verdict::Wait(pause) => self.tickets.put_off(receipt, pause.min(LONGEST_PAUSE)).await?,
            Verdict::PassOn => self.pass_on(&record.job, Some(receipt)).await?,
            Verdict::Expired => {
                // A ticket left in `Run` would bring the job back.
                self.tickets.withdraw(ticket.id).await?;
                self.records.remove(&record).await?;
                self.tickets.answer(receipt, AckKind::Ack).await?;
            }
        }
        Ok(None)
    }

    /// Gives the job a ticket in its new lane, and only then gives up the old one.
    pub(super) async fn pass_on(&self, job: &Job, old: Option<&Receipt>) -> Result<()> {
        self.tickets.issue(job).await?;
        match old {
            Some(receipt) => self.tickets.answer(receipt, AckKind::Ack).await,
            None => self.tickets.withdraw(job.id).await,
        }
    }

    /// Whether a ticket without a record is a new job that has outrun its submitter. Otherwise the
    /// job has expired, or its key belongs to another.
    async fn admits(&self, lane: Lane, ticket: &Ticket) -> Result<bool> {
        Ok(lane == Lane::Run && self.records.admit(decode(&ticket.payload)?).await?.id == ticket.id)
    }
}

fn judge(record: &mut Record, lane: Lane, receipt: &Receipt, limits: Limits) -> Verdict {
    let job = &mut record.job;
    if Lane::of(job) > lane {
        return Verdict::PassOn;
    }
    if Lane::of(job) < lane {
        // A leader that has just been elected may be behind.
        return Verdict::Wait(PAUSE);
    }
    // The holder's own ticket comes again only when its lease has lapsed. Any other is a spare.
    if job.leased && record.receipt.as_ref().is_some_and(|held| held.sequence != receipt.sequence) {
        return Verdict::Wait(limits.lease);
    }
    let kept_for = if lane == Lane::Expire { limits.retention } else { Duration::ZERO };
    let early = (job.due_at + kept_for).since(Timestamp::now());
    if !early.is_zero() {
        return Verdict::Wait(early);
    }
    if lane == Lane::Expire {
        return Verdict::Expired;
    }
    job.claim();
    record.receipt = Some(receipt.clone());
    Verdict::Leased
}
