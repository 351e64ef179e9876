//! A workflow's history, read as a job. Unlike a query, this needs no worker to be alive.

use std::time::Duration;

use serde::de::DeserializeOwned;
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use crate::model::{Job, Status, StepRun, Timestamp};
use crate::store::{Result, StoreError};

pub struct History {
    pub job: Job,
    /// How many events have been read.
    pub length: usize,
    csv: String,
}

impl History {
    pub fn read(events: Vec<HistoryEvent>) -> Result<Self> {
        let mut events = events.into_iter();
        let job = match events.next().and_then(|first| first.attributes) {
            Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) => {
                decode(started.input)
            }
            _ => None,
        };
        // Some other program's workflow may have a UUID for its id too.
        let mut history =
            Self { job: job.ok_or(StoreError::NotFound)?, length: 1, csv: String::new() };
        events.for_each(|event| history.add(event));
        Ok(history)
    }

    /// The report, while it is published.
    pub fn into_csv(mut self) -> Option<String> {
        let mut steps = self.steps().iter().rev();
        let last = steps.find(|step| step.name.ends_with("publish"))?;
        (last.name == "publish" && last.status == Status::Completed).then_some(self.csv)
    }

    pub fn add(&mut self, event: HistoryEvent) {
        self.length += 1;
        let at = event
            .event_time
            .map(|time| Timestamp(0) + Duration::new(time.seconds as u64, time.nanos as u32));
        let Some(attributes) = event.attributes else {
            return;
        };
        match attributes {
            Attributes::ActivityTaskScheduledEventAttributes(scheduled) => {
                self.begin_step(scheduled.activity_type.unwrap_or_default().name);
            }
            // Written only when the step's last attempt has ended.
            Attributes::ActivityTaskStartedEventAttributes(started) => {
                self.edit_step(|step| step.retries += started.attempt.max(1) as u32 - 1);
            }
            Attributes::ActivityTaskCompletedEventAttributes(completed) => {
                // Only `render` returns text.
                if let Some(row) = decode::<String>(completed.result) {
                    self.csv += &row;
                    let attempt = &mut self.job.attempts[0];
                    attempt.steps_done += 1;
                    if attempt.steps_done < self.job.report.steps {
                        return;
                    }
                }
                self.end_step(Status::Completed);
            }
            Attributes::ActivityTaskFailedEventAttributes(_)
            | Attributes::ActivityTaskTimedOutEventAttributes(_) => self.end_step(Status::Failed),
            Attributes::WorkflowExecutionCompletedEventAttributes(_) => {
                self.end(Status::Completed, at)
            }
            Attributes::WorkflowExecutionCanceledEventAttributes(_) => {
                self.end(Status::Cancelled, at)
            }
            Attributes::WorkflowExecutionFailedEventAttributes(failed) => {
                self.job.error = failed.failure.map(|failure| failure.message);
                self.end(Status::Failed, at);
            }
            Attributes::WorkflowExecutionTerminatedEventAttributes(_) => {
                self.job.error =
                    Some("it was terminated in Temporal, so nothing was undone".into());
                self.end(Status::Failed, at);
            }
            _ => {}
        }
    }

    /// The rows of `render` show as one step.
    fn begin_step(&mut self, name: String) {
        if self.job.status == Status::Queued {
            self.job.claim();
        }
        if self.steps().last().is_none_or(|last| last.name != name) {
            self.end_step(Status::Cancelled);
            self.steps().push(StepRun { name, status: Status::Running, retries: 0 });
        }
    }

    fn end_step(&mut self, status: Status) {
        self.edit_step(|step| {
            if step.status == Status::Running {
                step.status = status;
            }
        });
    }

    fn end(&mut self, status: Status, at: Option<Timestamp>) {
        self.end_step(Status::Cancelled);
        self.job.status = status;
        self.job.finished_at = at;
    }

    /// Steps run one at a time, so every event is about the last.
    fn edit_step(&mut self, edit: impl FnOnce(&mut StepRun)) {
        self.steps().last_mut().map(edit);
    }

    fn steps(&mut self) -> &mut Vec<StepRun> {
        &mut self.job.workflow.get_or_insert_default().steps
    }
}

fn decode<T: DeserializeOwned>(payloads: Option<Payloads>) -> Option<T> {
    serde_json::from_slice(&payloads?.payloads.first()?.data).ok()
}
