//! A job's history as a list of events.
//!
//! Events are not stored: they are derived from the job. A later state of a job always yields the
//! same events and then some more, so an event's position is its id. A follower that missed
//! states, or came back after a restart, therefore sees no gap and no repeat.

use std::iter;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;

use super::job::RequeueReason;
use super::{Job, Status};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Event {
    Queued {},
    Running {
        attempt: u32,
    },
    Progress {
        step: u32,
        steps: u32,
    },
    Retrying {
        error: String,
    },
    /// A stored job has a URL for its result. A report that is only streamed has it in `csv`.
    Completed {
        /// RFC 3339.
        finished_at: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        result_url: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        csv: Option<String>,
    },
    Failed {
        error: String,
    },
    Cancelled {},
}

impl Event {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued {} => "queued",
            Self::Running { .. } => "running",
            Self::Progress { .. } => "progress",
            Self::Retrying { .. } => "retrying",
            Self::Completed { .. } => "completed",
            Self::Failed { .. } => "failed",
            Self::Cancelled {} => "cancelled",
        }
    }
}

impl Job {
    /// All that has happened so far. The first event's id is 1.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let steps = self.report.steps;
        let attempts = (1..).zip(&self.attempts).flat_map(move |(number, attempt)| {
            let progress =
                (1..=attempt.steps_done).map(move |step| Event::Progress { step, steps });
            let retrying = attempt.setback.as_ref().map(|setback| Event::Retrying {
                error: match setback {
                    RequeueReason::Failed(error) => error.clone(),
                    RequeueReason::Interrupted => "the worker stopped".into(),
                },
            });
            iter::once(Event::Running { attempt: number }).chain(progress).chain(retrying)
        });
        let last = match self.status {
            Status::Queued | Status::Running => None,
            Status::Completed => Some(Event::Completed {
                finished_at: self.ended_at().to_string(),
                result_url: self.result_url(),
                csv: None,
            }),
            Status::Failed => Some(Event::Failed { error: self.error.clone().unwrap_or_default() }),
            Status::Cancelled => Some(Event::Cancelled {}),
        };
        iter::once(Event::Queued {}).chain(attempts).chain(last)
    }
}

/// The events after the id `seen`, each with its id, as they happen. Ends with the job.
pub fn follow(
    watch: BoxStream<'static, Arc<Job>>,
    seen: usize,
) -> impl Stream<Item = (usize, Event)> {
    stream::unfold(Some((watch, seen)), |state| async {
        let (mut watch, seen) = state?;
        let job = watch.next().await?;
        let unseen: Vec<_> = (1..).zip(job.events()).skip(seen).collect();
        let next = (!job.status.is_finished()).then_some((watch, seen + unseen.len()));
        Some((stream::iter(unseen), next))
    })
    .flatten()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::model::{Change, Queue, Timestamp};
    use crate::store::behaviour::job;

    fn change() -> impl Strategy<Value = Change> {
        let retry_at = proptest::option::weighted(0.8, Just(Timestamp(0)));
        prop_oneof![
            4 => (0..6u32).prop_map(|steps_done| Change::Progress { steps_done }),
            2 => (retry_at, "[ab]").prop_map(|(retry_at, error)| Change::Fail { error, retry_at }),
            1 => Just(Change::Release { until: None }),
            1 => Just(Change::Complete { csv: String::new() }),
        ]
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn history_only_grows_and_ends_once(moves in prop::collection::vec((0..20u8, change()), 0..40)) {
            let mut job = job();
            for (dice, change) in moves {
                let before = job.clone();
                match dice {
                    0 => drop(job.cancel()),
                    1..6 if job.due() == Some(Queue::Run) => job.claim(),
                    _ => drop(job.apply(job.lease(), &change)),
                }
                let events: Vec<_> = job.events().collect();
                prop_assert!(events.starts_with(&before.events().collect::<Vec<_>>()));
                prop_assert!(!before.status.is_finished() || job == before);
            }
        }
    }
}
