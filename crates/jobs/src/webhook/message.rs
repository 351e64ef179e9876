//! What a webhook says.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{Job, JobId, Status, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Message {
    /// `report.completed`, `report.failed` or `report.cancelled`.
    pub r#type: String,
    /// When the report finished, and not when this was sent.
    #[schema(format = DateTime)]
    pub timestamp: String,
    #[schema(inline)]
    pub data: Outcome,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    #[schema(value_type = String)]
    pub id: JobId,
    pub status: Status,
    pub result_url: Option<String>,
    pub error: Option<String>,
}

impl Message {
    /// The same for every attempt at delivering it.
    pub fn about(job: &Job) -> Self {
        let Job { id, status, .. } = *job;
        let data = Outcome { id, status, result_url: job.result_url(), error: job.error.clone() };
        Self::new(data, job.ended_at())
    }

    /// For a report that no store knows of.
    pub fn completed(id: JobId) -> Self {
        let data = Outcome { id, status: Status::Completed, result_url: None, error: None };
        Self::new(data, Timestamp::now())
    }

    /// The `webhook-id` header, by which a receiver knows a repeat. It has the time too, because
    /// a workflow's id comes again with its key, once Temporal has forgotten both.
    pub fn id(&self) -> String {
        let time = self.timestamp.replace(|c: char| !c.is_ascii_digit(), "");
        format!("msg_{}_{time}", self.data.id.simple())
    }

    fn new(data: Outcome, at: Timestamp) -> Self {
        Self { r#type: format!("report.{}", data.status.name()), timestamp: at.to_string(), data }
    }
}
