//! The workflow itself.
//!
//! After a crash, Temporal runs this code again from the top and answers each finished step from
//! the history. So it decides only from its input and from what the steps return.

use std::time::Duration;

use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};

use super::steps::{HEARTBEAT_TIMEOUT, Steps};
use crate::metrics::PatternMetrics;
use crate::model::{Job, Status};

const STEP_TIMEOUT: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const ATTEMPTS: u32 = 4;
const UNTIL_IT_WORKS: u32 = 0;

#[workflow]
pub struct ReportWorkflow {
    pub meter: PatternMetrics,
}

#[workflow_methods(factory_only)]
impl ReportWorkflow {
    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>, job: Job) -> WorkflowResult<()> {
        let mut saga = Saga { ctx, job, undo: Vec::new() };
        let outcome = saga.run().await;
        if !ctx.is_replaying() {
            ctx.state(|workflow| workflow.meter.finished(outcome.status()));
        }
        match outcome {
            Outcome::Completed => Ok(()),
            Outcome::Cancelled => Err(WorkflowTermination::cancelled()),
            Outcome::Failed(error) => Err(ApplicationFailure::new(error).into()),
        }
    }
}

struct Saga<'a> {
    ctx: &'a WorkflowContext<ReportWorkflow>,
    job: Job,
    undo: Vec<Undo>,
}

enum Undo {
    Release,
    Unpublish,
}

enum Outcome {
    Completed,
    Failed(String),
    Cancelled,
}

impl Saga<'_> {
    async fn run(&mut self) -> Outcome {
        let outcome = match self.produce().await {
            _ if self.ctx.cancellation_token().is_cancelled() => Outcome::Cancelled,
            Err(error) => Outcome::failed(&error),
            // From here on it is too late to cancel: the receiver may have heard of the report.
            Ok(()) => match self.notify(&Outcome::Completed).await {
                Ok(()) => return Outcome::Completed,
                Err(error) => {
                    self.compensate().await;
                    return Outcome::failed(&error);
                }
            },
        };
        self.compensate().await;
        // A receiver that cannot be told changes nothing any more.
        self.notify(&outcome).await.ok();
        outcome
    }

    /// Each undoing is noted before its step, since a step that timed out may have happened.
    async fn produce(&mut self) -> Result<(), ActivityExecutionError> {
        let (ctx, job) = (self.ctx, &self.job);
        let step = |timeout| options(timeout, ATTEMPTS, ctx.cancellation_token());

        self.undo.push(Undo::Release);
        ctx.execute_activity(Steps::reserve, job.clone(), step(STEP_TIMEOUT)).await?;

        // An activity for each row, so that a crash costs one row and not the report.
        let mut csv = String::new();
        for row in 1..=job.report.steps {
            let options = step(job.report.step + STEP_TIMEOUT);
            csv += &ctx.execute_activity(Steps::render, (job.clone(), row), options).await?;
        }

        self.undo.push(Undo::Unpublish);
        ctx.execute_activity(Steps::publish, (job.clone(), csv), step(STEP_TIMEOUT)).await
    }

    async fn notify(&self, outcome: &Outcome) -> Result<(), ActivityExecutionError> {
        let mut job = self.job.clone();
        job.status = outcome.status();
        job.finished_at = self.ctx.workflow_time().map(Into::into);
        if let Outcome::Failed(error) = outcome {
            job.error = Some(error.clone());
        }
        let options = options(STEP_TIMEOUT, ATTEMPTS, WorkflowCancellationToken::new());
        self.ctx.execute_activity(Steps::notify, job, options).await
    }

    async fn compensate(&mut self) {
        while let Some(undo) = self.undo.pop() {
            let (ctx, job) = (self.ctx, self.job.clone());
            let options = options(STEP_TIMEOUT, UNTIL_IT_WORKS, WorkflowCancellationToken::new());
            // Only an operator can make one fail, and the others are still worth doing then.
            let _undone = match undo {
                Undo::Release => ctx.execute_activity(Steps::release, job, options).await,
                Undo::Unpublish => ctx.execute_activity(Steps::unpublish, job, options).await,
            };
        }
    }
}

impl Outcome {
    fn failed(error: &ActivityExecutionError) -> Self {
        let cause = error.failure().and_then(|failure| failure.cause.as_deref());
        Self::Failed(cause.map_or_else(|| error.to_string(), |cause| cause.message.clone()))
    }

    fn status(&self) -> Status {
        match self {
            Self::Completed => Status::Completed,
            Self::Failed(_) => Status::Failed,
            Self::Cancelled => Status::Cancelled,
        }
    }
}

fn options(timeout: Duration, attempts: u32, cancel: WorkflowCancellationToken) -> ActivityOptions {
    let retries = RetryPolicy::builder().initial_interval(FIRST_PAUSE).maximum_attempts(attempts);
    ActivityOptions::with_start_to_close_timeout(timeout)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(retries.build())
        .cancellation_token(cancel)
        // Or the undoing of a step could overtake the step.
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .build()
}
