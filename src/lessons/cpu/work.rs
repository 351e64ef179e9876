//! What the CPU lessons are asked to do, and what they answer.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::response::Response;
use http::request::Parts;
use serde::Deserialize;
use tokio::sync::Semaphore;
use utoipa::{IntoParams, IntoResponses};

use crate::http::Problem;
use crate::http::extract::{self, Query};

const MAX_WORK: Duration = Duration::from_secs(10);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HashParams {
    /// How much CPU time it takes, up to `10s`.
    #[param(default = "50ms", example = "50ms")]
    work: Option<String>,
}

/// The CPU time of the hash.
pub struct Hash(pub Duration);

impl<S: Send + Sync> FromRequestParts<S> for Hash {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(HashParams { work }) = Query::from_request_parts(parts, state).await?;
        extract::duration("work", work.as_deref().unwrap_or("50ms"), MAX_WORK).map(Self)
    }
}

/// A permit for each thread that may compute.
#[derive(Clone)]
pub struct CpuThreads(pub Arc<Semaphore>);

pub type HashReply = Result<Response, Problem>;

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only describes the replies")]
pub enum HashResponses {
    /// The work is done.
    #[response(status = OK)]
    Done(String),
    /// `work` is not allowed.
    #[response(status = BAD_REQUEST, content_type = "application/problem+json")]
    Invalid(Problem),
    /// A limit is reached, or the work was ended by --max-hold or a reset.
    #[response(status = SERVICE_UNAVAILABLE, content_type = "application/problem+json")]
    Unavailable(Problem),
}
