//! A report as a workflow of several steps, each undone if a later one fails.
//!
//! Temporal keeps it, and not the job store. [`Workflows`] shows it as a [`Job`] all the same, so
//! `/jobs/{id}` serves both.

#[cfg(feature = "temporal")]
mod temporal;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::metrics::Meter;
use super::store::{Result, Watch};
use super::webhook::Sender;
use super::{Job, JobId, Status};

pub const HOW_TO_TURN_ON: &str = if cfg!(feature = "temporal") {
    "run `temporal server start-dev`, and start the lab with `--temporal http://127.0.0.1:7233`"
} else {
    "build the lab with `--features temporal`, run `temporal server start-dev`, and start the lab \
     with `--temporal http://127.0.0.1:7233`"
};

/// The methods mean what those of a [`Store`](super::store::Store) do.
#[async_trait]
pub trait Workflows: Send + Sync {
    /// Gives the job its id. The flag is false if an earlier job had its idempotency key.
    async fn start(&self, job: Job) -> Result<(Arc<Job>, bool)>;

    async fn get(&self, id: JobId) -> Result<Arc<Job>>;

    /// There from `publish` on, since whoever is notified may fetch it before answering.
    async fn result(&self, id: JobId) -> Result<String>;

    async fn watch(&self, id: JobId) -> Result<Watch>;

    /// Returns when the steps are undone, or the workflow has ended in another way. From `notify`
    /// on it is too late, and the job is returned as it is.
    async fn cancel(&self, id: JobId) -> Result<Arc<Job>>;
}

/// A stored job's id is a version 7 UUID, and a workflow's never is.
pub fn is_workflow(id: JobId) -> bool {
    id.get_version_num() != 7
}

/// What a job has in addition when it is a workflow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub fail_in: Option<Step>,
    pub steps: Vec<StepRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Reserve,
    Render,
    Publish,
    Notify,
}

/// A step that has begun, or the undoing of one: `unpublish` or `release`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepRun {
    pub name: String,
    pub status: Status,
    /// Known once the step has ended.
    pub retries: u32,
}

/// What the steps work with.
pub struct Tools {
    /// Where reports are published.
    pub folder: PathBuf,
    pub sender: Arc<Sender>,
    pub meter: Meter,
    /// How many steps run at once. With 0, workflows are only started.
    pub at_once: usize,
}

#[cfg(feature = "temporal")]
pub async fn connect(url: &Url, tools: Tools) -> anyhow::Result<Box<dyn Workflows>> {
    Ok(Box::new(temporal::Temporal::connect(url, tools).await?))
}

#[cfg(not(feature = "temporal"))]
pub async fn connect(_: &Url, _: Tools) -> anyhow::Result<Box<dyn Workflows>> {
    anyhow::bail!("this build cannot use --temporal: {HOW_TO_TURN_ON}")
}

/// Reads the value of `--temporal`. Temporal's own tools print it without a scheme.
pub fn parse_url(text: &str) -> std::result::Result<Url, &'static str> {
    let address = text.strip_prefix("http://").unwrap_or(text);
    Url::parse(&format!("http://{address}"))
        .ok()
        .filter(|url| url.path() == "/" && !url.authority().contains('@'))
        .ok_or("expected a server without TLS or login, such as http://127.0.0.1:7233")
}

#[cfg(test)]
mod tests {
    use super::parse_url;

    #[test]
    fn an_address_with_any_part_of_a_login_is_refused() {
        assert!(parse_url("localhost:7233").is_ok());
        for login in ["me@", "me:secret@", ":secret@"] {
            assert!(parse_url(&format!("{login}localhost:7233")).is_err(), "{login}");
        }
    }
}
