//! Errors as RFC 9457 problem details.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Method, StatusCode, Uri};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

const MAX_ECHOED_CHARS: usize = 200;

/// An error, as RFC 9457 describes it.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    title: &'static str,
    status: u16,
    detail: String,
    #[serde(flatten)]
    #[schema(inline)]
    input: Box<Input>,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
struct Input {
    /// The parameter, header or body field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// What was sent for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    /// The values that are allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed: Option<String>,
    /// Extra fields from the route, such as a fan-out's timeline.
    #[serde(flatten)]
    extensions: BTreeMap<String, Value>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.into(),
            input: Box::default(),
            retry_after: None,
        }
    }

    /// 400, naming the field, its value and what is allowed.
    pub fn invalid(field: impl Display, value: impl Display, allowed: impl Display) -> Self {
        let value: String = value.to_string().chars().take(MAX_ECHOED_CHARS).collect();
        let detail = format!("{field} is `{value}`; allowed: {allowed}");
        let input = Box::new(Input {
            field: Some(field.to_string()),
            value: Some(value),
            allowed: Some(allowed.to_string()),
            extensions: BTreeMap::new(),
        });
        Self { input, ..Self::new(StatusCode::BAD_REQUEST, detail) }
    }

    /// 503 for a limit that is reached now, and worth trying again soon.
    pub fn busy(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail).retry_after(Duration::from_secs(1))
    }

    /// 500. The cause goes to the log, and not to the client.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!("a request failed: {cause:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server's log has the cause")
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { input: self.input, retry_after: self.retry_after, ..Self::new(status, self.detail) }
    }

    /// Adds the fields of `more` as extension members.
    pub fn extended(mut self, more: impl Serialize) -> Self {
        if let Value::Object(members) = serde_json::json!(more) {
            self.input.extensions.extend(members);
        }
        self
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    pub async fn no_such_route(uri: Uri) -> Self {
        Self::invalid("path", uri.path(), "the routes listed at /docs on the control port")
            .with_status(StatusCode::NOT_FOUND)
    }

    pub async fn wrong_method(method: Method) -> Self {
        Self::invalid("method", method, "the methods in the Allow header")
            .with_status(StatusCode::METHOD_NOT_ALLOWED)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("made from a StatusCode");
        let content_type = [(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"))];
        let retry_after =
            self.retry_after.map(|wait| [(RETRY_AFTER, wait.as_secs_f64().ceil().to_string())]);
        (status, content_type, retry_after, Json(self)).into_response()
    }
}
