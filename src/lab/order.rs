//! An order: how it is asked for, and the reply.

use std::borrow::Cow;
use std::time::Duration;

use axum::Json;
use axum::extract::FromRequestParts;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::openapi::path::{Parameter, ParameterIn};
use utoipa::{IntoParams, IntoResponses, ToSchema};

use crate::http::Problem;
use crate::http::extract::{self, Path, Query};

/// The longest that a caller may ask a query to take.
pub const MAX_LATENCY: Duration = Duration::from_secs(60);
const DEFAULT_LATENCY: Duration = Duration::from_millis(200);

#[derive(Serialize, ToSchema)]
pub struct Order {
    pub id: u64,
    pub item: Cow<'static, str>,
    pub quantity: u64,
}

impl Order {
    pub fn with_id(id: u64) -> Self {
        const ITEMS: [&str; 4] = ["keyboard", "monitor", "pager", "coffee"];
        Self { id, item: ITEMS[id as usize % ITEMS.len()].into(), quantity: 1 + id % 3 }
    }
}

pub type OrderReply = Result<Json<Order>, Problem>;

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
pub enum OrderResponses {
    /// The order.
    #[response(status = OK)]
    Found(#[to_schema] Order),
    /// The id or the latency is not allowed.
    #[response(status = BAD_REQUEST, content_type = "application/problem+json")]
    Invalid(Problem),
    /// A limit is reached, or a hang was ended by --max-hold or a reset.
    #[response(status = SERVICE_UNAVAILABLE, content_type = "application/problem+json")]
    Unavailable(Problem),
}

#[derive(Clone, Copy)]
pub struct OrderQuery {
    pub id: u64,
    pub latency: Duration,
}

impl OrderQuery {
    /// For a caller that wants only the wait.
    pub fn taking(latency: Duration) -> Self {
        Self { id: 0, latency }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct PathParams {
    #[param(example = 42)]
    id: u64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct QueryParams {
    /// How long the backend takes, from `0` to `60s`.
    #[param(default = "200ms", example = "200ms")]
    latency: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for OrderQuery {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(PathParams { id }) = Path::from_request_parts(parts, state).await?;
        let Query(QueryParams { latency }) = Query::from_request_parts(parts, state).await?;
        let latency = match latency {
            Some(text) => extract::duration("latency", &text, MAX_LATENCY)?,
            None => DEFAULT_LATENCY,
        };
        Ok(Self { id, latency })
    }
}

impl IntoParams for OrderQuery {
    fn into_params(location: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [PathParams::into_params(&location), QueryParams::into_params(&location)].concat()
    }
}
