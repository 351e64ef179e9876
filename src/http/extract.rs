//! Extractors whose rejections name the field, the value and what is allowed.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::path::ErrorKind::{
    InvalidUtf8InPathParam, ParseError, ParseErrorAtIndex, ParseErrorAtKey,
};
use axum::extract::rejection::PathRejection::FailedToDeserializePathParams;
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use http::StatusCode;
use http::request::Parts;
use humantime::format_duration;
use serde::de::DeserializeOwned;
use serde_json::Value;
use starvelab_common::spelling;
use url::form_urlencoded;
use utoipa::IntoParams;

use super::Problem;

pub const MAX_BODY_BYTES: usize = 64 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub fn duration(field: &str, text: &str, max: Duration) -> Result<Duration, Problem> {
    humantime::parse_duration(text).ok().filter(|duration| *duration <= max).ok_or_else(|| {
        let allowed =
            format!("a duration with its unit, such as 200ms, up to {}", format_duration(max));
        Problem::invalid(field, text, allowed)
    })
}

/// Path parameters that are text or whole numbers.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let rejection = match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(params)) => return Ok(Self(params)),
            Err(FailedToDeserializePathParams(rejection)) => rejection,
            Err(ours) => return Err(Problem::internal(ours)),
        };
        if let InvalidUtf8InPathParam { key } = rejection.kind() {
            return Err(Problem::invalid("path", parts.uri.path(), format!("UTF-8 for `{key}`")));
        }
        if let ParseError { value, expected_type }
        | ParseErrorAtIndex { value, expected_type, .. }
        | ParseErrorAtKey { value, expected_type, .. } = rejection.kind()
            && let Ok(params) = RawPathParams::from_request_parts(parts, state).await
            && let Some((field, _)) = params.iter().find(|(_, sent)| sent == value)
        {
            let allowed = format!("a whole number that fits in a {expected_type}");
            return Err(Problem::invalid(field, value, allowed));
        }
        Err(Problem::new(rejection.status(), rejection.body_text()))
    }
}

/// Query parameters. An unknown one is let through, as load tools add their own, unless it looks
/// like a misspelling: that would quietly measure the default.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + IntoParams, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        let mut has_unknown = false;
        let parsed = serde_ignored::deserialize(fields_of(query), |_| has_unknown = true)
            .map_err(|error| query_problem::<T>(query, &error.to_string()))?;
        if has_unknown
            && let Some((sent, meant)) =
                like_a_parameter_of::<T>(query).find(|(sent, meant)| sent != meant)
        {
            return Err(Problem::invalid("query", sent, format!("`{meant}`")));
        }
        Ok(Self(parsed))
    }
}

fn fields_of(query: &str) -> serde_urlencoded::Deserializer<'_> {
    serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()))
}

/// Reads the query again to find the field at fault, which good requests should not pay for.
fn query_problem<T: DeserializeOwned>(query: &str, message: &str) -> Problem {
    let tracked = serde_path_to_error::deserialize::<_, T>(fields_of(query)).err();
    let field = tracked.and_then(|error| Some(error.path().iter().next()?.to_string()));
    // A field that is missing or repeated has no path, but serde quotes it.
    let field = field.as_deref().or(message.split('`').nth(1)).unwrap_or("query");
    let sent = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == field);
    Problem::invalid(field, sent.unwrap_or_default().1, expectation(message))
}

/// Each name in a query that is, or looks like, a parameter of `T`, with that parameter.
pub fn like_a_parameter_of<T: IntoParams>(query: &str) -> impl Iterator<Item = (String, String)> {
    let known: Vec<_> =
        T::into_params(|| None).into_iter().map(|parameter| parameter.name).collect();
    form_urlencoded::parse(query.as_bytes()).filter_map(move |(sent, _)| {
        Some((sent.to_string(), spelling::nearest(&sent, &known)?.clone()))
    })
}

/// A JSON body, or `T::default()` when there is none. Any content type will do: `curl -d` sets
/// the wrong one.
pub struct OptionalJson<T>(pub T);

impl<T: DeserializeOwned + Default, S: Send + Sync> FromRequest<S> for OptionalJson<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let body = read_body(request.into_body()).await?;
        if body.trim_ascii().is_empty() {
            return Ok(Self(T::default()));
        }
        let document: Value = serde_json::from_slice(&body).map_err(|error| {
            Problem::invalid("body", String::from_utf8_lossy(&body), format!("JSON ({error})"))
        })?;
        if !document.is_object() {
            return Err(Problem::invalid("body", document, "a JSON object"));
        }
        serde_path_to_error::deserialize(&document).map(Self).map_err(|error| {
            let field = error.path().to_string();
            match document.get(&field) {
                Some(value) => Problem::invalid(field, value, expectation(error.inner())),
                None => Problem::new(StatusCode::BAD_REQUEST, format!("in the body: {error}")),
            }
        })
    }
}

/// A whole request body, within the limits on its size and on the time it may take.
pub async fn read_body(body: Body) -> Result<Bytes, Problem> {
    let too_slow = |_| {
        let detail = format!("the body did not arrive within {}", format_duration(BODY_TIMEOUT));
        Problem::new(StatusCode::REQUEST_TIMEOUT, detail)
    };
    let reading = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES));
    reading.await.map_err(too_slow)?.map_err(|error| {
        if error.into_inner().is::<http_body_util::LengthLimitError>() {
            let detail = format!("the body is larger than {MAX_BODY_BYTES} bytes");
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
        } else {
            Problem::new(StatusCode::BAD_REQUEST, "the body is cut short or badly framed")
        }
    })
}

/// serde words its errors as "what it found, expected what it wanted".
pub fn expectation(error: impl ToString) -> String {
    let message = error.to_string();
    match message.split_once(", expected ") {
        Some((found, wanted)) if found.starts_with("unknown field") => {
            format!("no such field, only {wanted}")
        }
        Some((_, wanted)) => wanted.to_owned(),
        None => format!("a valid value ({message})"),
    }
}
