//! What became of a report on the server, whatever its client knows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use starvelab_jobs::{Event, Job, Jobs, Status, StoreError, Timestamp};
use tokio::time::timeout;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::Problem;
use crate::http::extract::Query;
use crate::lessons::reports::journal::{self, Note};

const MAX_IDS: usize = 16;
/// A store that hangs must not hold up the news of the reports that are in memory.
const STORE_LIMIT: Duration = Duration::from_secs(1);

pub fn routes(jobs: Arc<Jobs>) -> OpenApiRouter {
    OpenApiRouter::new().routes(routes!(work_on_reports)).with_state(jobs)
}

#[derive(Serialize)]
struct Work {
    status: Status,
    /// Of the latest attempt.
    steps_done: u32,
    attempts: usize,
    /// Why each attempt ended that was followed by another, or will be.
    setbacks: Vec<String>,
    error: Option<String>,
    /// An age, since the page's clock may differ.
    ended_s_ago: Option<f64>,
    /// It has ended, and no webhook is still to be sent.
    is_settled: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// Up to 16, with commas between: a job's id, or the `Report-Name` header of a report that is no job.
    #[param(example = "my-report")]
    ids: String,
}

/// How far each report has come: null if the lab has no trace of it, and left out if the store did not answer.
#[utoipa::path(get, path = "/live/work", tag = "live page", params(Wanted), responses(
    (status = OK, description = "Each report, by its id.", body = Object),
    (status = BAD_REQUEST, description = "There are too many ids.", body = Problem, content_type = "application/problem+json"),
))]
async fn work_on_reports(
    State(jobs): State<Arc<Jobs>>,
    Query(Wanted { ids }): Query<Wanted>,
) -> Result<Json<BTreeMap<String, Option<Work>>>, Problem> {
    if ids.split(',').count() > MAX_IDS {
        return Err(Problem::invalid("ids", ids, format!("up to {MAX_IDS} ids")));
    }
    let found = join_all(Vec::from_iter(ids.split(',').map(|id| find(&jobs, id)))).await;
    let answers = ids.split(',').zip(found).filter_map(|(id, work)| Some((id.into(), work.ok()?)));
    Ok(Json(answers.collect()))
}

async fn find(jobs: &Jobs, id: &str) -> anyhow::Result<Option<Work>> {
    if let Some(note) = journal::find(id) {
        return Ok(Some(Work::in_memory(note)));
    }
    let Ok(id) = id.parse() else { return Ok(None) };
    match timeout(STORE_LIMIT, jobs.get(id)).await? {
        Err(StoreError::NotFound) => Ok(None),
        job => Ok(Some(Work::of_job(&*job?))),
    }
}

impl Work {
    fn in_memory(Note { status, steps_done, error, ended_at }: Note) -> Self {
        Self {
            status,
            steps_done,
            attempts: usize::from(status != Status::Queued),
            setbacks: Vec::new(),
            error,
            ended_s_ago: ended_at.map(seconds_since),
            is_settled: status.is_finished(),
        }
    }

    fn of_job(job: &Job) -> Self {
        let setback = |event| match event {
            Event::Retrying { error } => Some(error),
            _ => None,
        };
        Self {
            status: job.status,
            steps_done: job.attempts.last().map_or(0, |attempt| attempt.steps_done),
            attempts: job.attempts.len(),
            setbacks: job.events().filter_map(setback).collect(),
            error: job.error.clone(),
            ended_s_ago: job.finished_at.map(seconds_since),
            is_settled: job.due().is_none(),
        }
    }
}

fn seconds_since(moment: Timestamp) -> f64 {
    Timestamp::now().since(moment).as_secs_f64()
}
