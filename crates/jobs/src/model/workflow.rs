//! The steps of a job that is a workflow.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Status;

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
