//! The workflow's activities. Any of them may run twice, and does no harm then.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::fs;
use tokio::task::spawn_blocking;

use crate::data_dir;
use crate::model::{Callback, Job, Step, Timestamp};
use crate::webhook::Message;
use crate::workflow::StepContext;

/// A heartbeat tells Temporal that the worker lives, and the reply tells of a cancellation.
pub const HEARTBEAT: Duration = Duration::from_millis(500);
pub const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);
const GONE: u16 = 410;

pub struct Steps(pub StepContext);

#[activities]
impl Steps {
    #[activity(name = "reserve")]
    pub async fn reserve(
        self: Arc<Self>,
        _ctx: ActivityContext,
        job: Job,
    ) -> Result<(), ActivityError> {
        fail_if_asked(&job, Step::Reserve)?;
        Ok(fs::create_dir_all(self.folder(&job)).await?)
    }

    #[activity(name = "release")]
    pub async fn release(
        self: Arc<Self>,
        _ctx: ActivityContext,
        job: Job,
    ) -> Result<(), ActivityError> {
        Ok(unless_gone(fs::remove_dir_all(self.folder(&job)).await)?)
    }

    /// Returns the text of one row. The first has the header before it.
    #[activity(name = "render")]
    pub async fn render(
        self: Arc<Self>,
        ctx: ActivityContext,
        job: Job,
        row: u32,
    ) -> Result<String, ActivityError> {
        fail_if_asked(&job, Step::Render)?;
        let mut render =
            job.report.start(ctx.info().attempt as usize, &self.0.meter).resume_at(row);
        with_heartbeat(&ctx, render.step()).await??;
        Ok(render.into_csv())
    }

    #[activity(name = "publish")]
    pub async fn publish(
        self: Arc<Self>,
        _ctx: ActivityContext,
        job: Job,
        csv: String,
    ) -> Result<(), ActivityError> {
        fail_if_asked(&job, Step::Publish)?;
        // Another instance, with a folder of its own, may have done the reserving.
        fs::create_dir_all(self.folder(&job)).await?;
        Ok(spawn_blocking(move || data_dir::create_once(&self.file(&job), &csv)).await??)
    }

    #[activity(name = "unpublish")]
    pub async fn unpublish(
        self: Arc<Self>,
        _ctx: ActivityContext,
        job: Job,
    ) -> Result<(), ActivityError> {
        Ok(unless_gone(fs::remove_file(self.file(&job)).await)?)
    }

    #[activity(name = "notify")]
    pub async fn notify(
        self: Arc<Self>,
        ctx: ActivityContext,
        job: Job,
    ) -> Result<(), ActivityError> {
        fail_if_asked(&job, Step::Notify)?;
        let (callback, message) = (job.callback().unwrap_or(&Callback::Sink), Message::about(&job));
        let attempt = with_heartbeat(&ctx, self.0.sender.send(callback, &message)).await?;
        match attempt.status {
            _ if attempt.succeeded() => Ok(()),
            Some(GONE) => Err(ActivityError::application(ApplicationFailure::non_retryable(
                "the receiver answered 410",
            ))),
            Some(status) => {
                let pause = attempt.not_before.map(|at| at.since(Timestamp::now()));
                let failure =
                    ApplicationFailure::builder(format!("the receiver answered {status}"))
                        .maybe_next_retry_delay(pause.filter(|pause| !pause.is_zero()));
                Err(ActivityError::application(failure.build()))
            }
            None => {
                Err(anyhow!("the receiver did not answer: {}", attempt.error.unwrap_or_default())
                    .into())
            }
        }
    }
}

impl Steps {
    /// The folder outlives Temporal's memory of the id, which the same key then brings again.
    fn folder(&self, job: &Job) -> PathBuf {
        self.0.folder.join(format!("{}-{}", job.id, job.created_at.0))
    }

    fn file(&self, job: &Job) -> PathBuf {
        self.folder(job).join("report.csv")
    }
}

async fn with_heartbeat<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = T>,
) -> Result<T, ActivityError> {
    let beat = async {
        while ctx.record_heartbeat(()).await.is_ok() {
            tokio::time::sleep(HEARTBEAT).await;
        }
    };
    tokio::select! {
        biased;
        outcome = work => Ok(outcome),
        () = ctx.cancelled() => Err(ActivityError::cancelled()),
        () = beat => Err(anyhow!("cannot send a heartbeat").into()),
    }
}

fn fail_if_asked(job: &Job, step: Step) -> anyhow::Result<()> {
    anyhow::ensure!(job.fail_in() != Some(step), "the step failed, as fail_in asked");
    Ok(())
}

fn unless_gone(removal: io::Result<()>) -> io::Result<()> {
    match removal {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        other => other,
    }
}
