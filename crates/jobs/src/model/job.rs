//! A job, and every way in which it can change.
//!
//! The rules live here and not in the stores. A store loads a job, calls one of these methods,
//! saves the outcome atomically, and files it under [`Job::due`].

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Callback, Delivery, DeliveryAttempt, Pattern, ReportSpec, Status, Step, Timestamp, Workflow,
};

pub type JobId = Uuid;

/// Stores keep this as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub pattern: Pattern,
    pub report: ReportSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    pub status: Status,
    pub attempts: Vec<Attempt>,
    /// Why the last failed attempt failed. Completing clears it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Box<Workflow>>,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    /// When the next attempt or delivery may start.
    pub due_at: Timestamp,
    /// A fencing token: counts the leases, so that an earlier holder can be told from the present one.
    pub fence: u32,
    pub leased: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub steps_done: u32,
    /// Why the job went back to the queue after this attempt, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setback: Option<RequeueReason>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RequeueReason {
    Failed(String),
    /// Its worker stopped or died, which is not the job's fault and costs it no retry.
    Interrupted,
}

/// A job waits in `Run` until it is finished, then in `Deliver` until its webhook is delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Run,
    Deliver,
}

/// The right to change a job, until someone else claims or cancels it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lease {
    pub id: JobId,
    pub fence: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct LeaseLost;

/// What the holder of a lease reports. All but `Progress` end the lease.
#[derive(Clone, Debug)]
pub enum Change {
    Progress {
        steps_done: u32,
    },
    /// The store must save `csv` no later than the job.
    Complete {
        csv: String,
    },
    Fail {
        error: String,
        retry_at: Option<Timestamp>,
    },
    Delivered {
        attempt: DeliveryAttempt,
        retry_at: Option<Timestamp>,
    },
    /// Hands the job back, due no sooner than `until`.
    Release {
        until: Option<Timestamp>,
    },
}

impl Job {
    pub fn new(
        pattern: Pattern,
        report: ReportSpec,
        callback: Option<Callback>,
        idempotency_key: Option<String>,
    ) -> Self {
        let now = Timestamp::now();
        Self {
            // Ids that rise with time are appended to an index, however large it has grown.
            id: Uuid::now_v7(),
            pattern,
            report,
            idempotency_key,
            status: Status::Queued,
            attempts: Vec::new(),
            error: None,
            delivery: callback.map(Delivery::new),
            workflow: None,
            created_at: now,
            finished_at: None,
            due_at: now,
            fence: 0,
            leased: false,
        }
    }

    /// The queue that the job belongs in, from `due_at` on. In none, it only waits to expire.
    pub fn due(&self) -> Option<Queue> {
        if !self.status.is_finished() {
            return Some(Queue::Run);
        }
        self.delivery.as_ref()?.is_pending().then_some(Queue::Deliver)
    }

    /// Gives out a new lease, which voids any earlier one. Call it only on a job that is due.
    pub fn claim(&mut self) {
        self.release();
        self.fence += 1;
        self.leased = true;
        if self.status == Status::Queued {
            self.status = Status::Running;
            self.attempts.push(Attempt::default());
        }
    }

    /// The last lease given out.
    pub fn lease(&self) -> Lease {
        Lease { id: self.id, fence: self.fence }
    }

    pub fn check(&self, lease: Lease) -> Result<(), LeaseLost> {
        (self.leased && self.lease() == lease).then_some(()).ok_or(LeaseLost)
    }

    pub fn apply(&mut self, lease: Lease, change: &Change) -> Result<(), LeaseLost> {
        self.check(lease)?;
        match (change, self.status == Status::Running) {
            (Change::Progress { steps_done }, true) => self.advance(*steps_done),
            (Change::Complete { .. }, true) => {
                self.advance(self.report.steps);
                self.error = None;
                self.finish(Status::Completed);
            }
            (Change::Fail { error, retry_at }, true) => {
                self.error = Some(error.clone());
                match retry_at {
                    Some(at) => self.requeue(RequeueReason::Failed(error.clone()), *at),
                    None => self.finish(Status::Failed),
                }
            }
            (Change::Delivered { attempt, retry_at }, false) => {
                let delivery = self.delivery.as_mut().ok_or(LeaseLost)?;
                delivery.record(attempt.clone(), retry_at.is_some());
                self.due_at = retry_at.unwrap_or(attempt.at);
                self.leased = false;
            }
            (Change::Release { until }, _) => {
                self.release();
                self.due_at = until.unwrap_or(self.due_at);
            }
            // A lease from one queue gives no right in the other.
            _ => return Err(LeaseLost),
        }
        Ok(())
    }

    /// Returns whether there was anything left to cancel.
    pub fn cancel(&mut self) -> bool {
        let unfinished = !self.status.is_finished();
        if unfinished {
            self.finish(Status::Cancelled);
        }
        unfinished
    }

    /// Takes back the lease of a holder that is gone. The job keeps its place in the queue.
    pub fn release(&mut self) {
        if self.status == Status::Running {
            self.requeue(RequeueReason::Interrupted, self.due_at);
        }
        self.leased = false;
    }

    /// The failed attempts that were retried.
    pub fn retries(&self) -> usize {
        let failed = |attempt: &&Attempt| matches!(attempt.setback, Some(RequeueReason::Failed(_)));
        self.attempts.iter().filter(failed).count()
    }

    /// Whether both were made from the same request, as one idempotency key promises.
    pub fn same_request(&self, other: &Self) -> bool {
        (self.pattern, self.report, self.callback(), self.fail_in())
            == (other.pattern, other.report, other.callback(), other.fail_in())
    }

    /// When it finished, or until then, when it was made.
    pub fn ended_at(&self) -> Timestamp {
        self.finished_at.unwrap_or(self.created_at)
    }

    pub fn callback(&self) -> Option<&Callback> {
        self.delivery.as_ref().map(|delivery| &delivery.callback)
    }

    pub fn fail_in(&self) -> Option<Step> {
        self.workflow.as_ref()?.fail_in
    }

    pub fn url(&self) -> String {
        format!("/jobs/{}", self.id)
    }

    pub fn result_url(&self) -> Option<String> {
        (self.status == Status::Completed).then(|| format!("{}/result", self.url()))
    }

    fn advance(&mut self, steps_done: u32) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.steps_done = attempt.steps_done.max(steps_done.min(self.report.steps));
        }
    }

    fn requeue(&mut self, setback: RequeueReason, due_at: Timestamp) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.setback = Some(setback);
        }
        self.status = Status::Queued;
        self.due_at = due_at;
        self.leased = false;
    }

    fn finish(&mut self, status: Status) {
        self.status = status;
        self.due_at = Timestamp::now();
        self.finished_at = Some(self.due_at);
        self.leased = false;
    }
}
