//! What the timeout lessons are asked to do, and what they answer.

use std::time::Duration;

use axum::extract::FromRequestParts;
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;
use utoipa::{IntoParams, IntoResponses};

use crate::http::Problem;
use crate::http::extract::{self, Query};
use crate::lab::order::MAX_LATENCY;

const STEP: Duration = Duration::from_millis(50);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WorkParams {
    /// How long the work takes, up to `60s`.
    #[param(default = "1s", example = "1s")]
    latency: Option<String>,
    /// When the server gives up, up to `60s`.
    #[param(default = "200ms", example = "200ms")]
    deadline: Option<String>,
    /// Makes the work end in an error.
    fail: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct Work {
    pub latency: Duration,
    pub deadline: Duration,
    fails: bool,
}

impl Work {
    /// The same work as a series of short queries.
    pub fn steps(self) -> impl Iterator<Item = Duration> {
        let starts = (0..).map(|step| STEP * step).take_while(move |start| *start < self.latency);
        starts.map(move |start| STEP.min(self.latency - start))
    }

    pub fn reply(self) -> WorkReply {
        if self.fails {
            return Err(Problem::new(StatusCode::BAD_GATEWAY, "the work failed, as `fail` asked"));
        }
        Ok("done\n")
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Work {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(WorkParams { latency, deadline, fail }) =
            Query::from_request_parts(parts, state).await?;
        Ok(Self {
            latency: extract::duration("latency", latency.as_deref().unwrap_or("1s"), MAX_LATENCY)?,
            deadline: extract::duration(
                "deadline",
                deadline.as_deref().unwrap_or("200ms"),
                MAX_LATENCY,
            )?,
            fails: fail.unwrap_or(false),
        })
    }
}

pub type WorkReply = Result<&'static str, Problem>;

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only describes the replies")]
pub enum WorkResponses {
    /// The work was done in time.
    #[response(status = OK)]
    Done(String),
    /// A parameter is not allowed.
    #[response(status = BAD_REQUEST, content_type = "application/problem+json")]
    Invalid(Problem),
    /// The work failed, as `fail` asked.
    #[response(status = BAD_GATEWAY, content_type = "application/problem+json")]
    Failed(Problem),
    /// The deadline passed.
    #[response(status = GATEWAY_TIMEOUT, content_type = "application/problem+json")]
    TooLate(Problem),
}
