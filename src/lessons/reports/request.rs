//! What every pattern is asked for.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use starvelab_jobs::{Callback, Jobs, ReportSpec, SINK_PATH, parse_http_url};
use utoipa::{IntoParams, IntoResponses, ToSchema};

use super::journal::ReportName;
use crate::http::Problem;
use crate::http::extract::{self, OptionalJson};

const DEFAULT_STEPS: u32 = 10;
const DEFAULT_STEP: Duration = Duration::from_millis(1500);
const MAX_STEPS: u32 = 1000;
const MAX_STEP: Duration = Duration::from_secs(600);
const MAX_FAIL_TIMES: u32 = 100;
const MAX_URL_BYTES: usize = 2048;

// Any JSON value is let in, so that a wrong type gets the same clear answer as a wrong number.
/// What to render.
#[derive(Default, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReportFields {
    /// How many steps the report has, from 1 to 1000.
    #[schema(value_type = Option<u32>, default = 10)]
    #[param(value_type = Option<u32>, default = 10)]
    pub steps: Option<Value>,
    /// How long each step takes, from `0` to `10m`.
    #[schema(value_type = Option<String>, default = "1500ms")]
    #[param(value_type = Option<String>, default = "1500ms")]
    pub step: Option<Value>,
    /// The step that fails, counted from 1.
    #[schema(value_type = Option<u32>)]
    #[param(value_type = Option<u32>)]
    pub fail_at: Option<Value>,
}

impl TryFrom<ReportFields> for ReportSpec {
    type Error = Problem;

    fn try_from(fields: ReportFields) -> Result<Self, Problem> {
        let steps = count("steps", fields.steps, MAX_STEPS)?.unwrap_or(DEFAULT_STEPS);
        let step = fields.step.map(|step| extract::duration("step", &text(step), MAX_STEP));
        Ok(Self {
            steps,
            step: step.transpose()?.unwrap_or(DEFAULT_STEP),
            fail_at: count("fail_at", fields.fail_at, steps)?,
            fail_times: None,
        })
    }
}

// Not `#[serde(flatten)]`, which would let a misspelt field through.
/// What to render, and whom to tell. Every field is optional, and so is the body.
#[derive(Default, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"steps": 5, "step": "500ms"})))]
pub struct ReportBody {
    /// How many steps the report has, from 1 to 1000.
    #[schema(value_type = Option<u32>, default = 10)]
    steps: Option<Value>,
    /// How long each step takes, from `0` to `10m`.
    #[schema(value_type = Option<String>, default = "1500ms")]
    step: Option<Value>,
    /// The step that fails, counted from 1.
    #[schema(value_type = Option<u32>)]
    fail_at: Option<Value>,
    /// How many attempts fail at `fail_at`. Without it, all do.
    #[schema(value_type = Option<u32>)]
    fail_times: Option<Value>,
    /// Gets a signed webhook at the end. `--allow-callback` must name its origin, unless this is
    /// `/webhook-sink`, the lab's own.
    callback_url: Option<String>,
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
pub enum RequestRefusals {
    /// A field is not allowed.
    #[response(status = BAD_REQUEST, content_type = "application/problem+json")]
    Invalid(Problem),
    /// The body did not arrive within 10 s.
    #[response(status = REQUEST_TIMEOUT, content_type = "application/problem+json")]
    TooSlow(Problem),
    /// The body is larger than 64 KB.
    #[response(status = PAYLOAD_TOO_LARGE, content_type = "application/problem+json")]
    TooLarge(Problem),
    /// The callback's origin is not allowed. Or, for a durable job, its key came with another request before.
    #[response(status = UNPROCESSABLE_ENTITY, content_type = "application/problem+json")]
    Refused(Problem),
}

pub struct ReportRequest {
    pub report: ReportSpec,
    pub callback: Option<Callback>,
    pub name: ReportName,
}

impl<S: AsRef<Jobs> + Send + Sync> FromRequest<S> for ReportRequest {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        if let Some(query) = request.uri().query()
            && let Some((sent, meant)) = extract::like_a_parameter_of::<ReportBody>(query)
                // A workflow does take this one in its query.
                .find(|(sent, _)| sent != "fail_in")
        {
            return Err(Problem::invalid("query", sent, format!("`{meant}`, in the JSON body")));
        }
        let name = ReportName::of(request.headers());
        let OptionalJson(ReportBody { steps, step, fail_at, fail_times, callback_url }) =
            OptionalJson::from_request(request, state).await?;
        let mut report = ReportSpec::try_from(ReportFields { steps, step, fail_at })?;
        report.fail_times = count("fail_times", fail_times, MAX_FAIL_TIMES)?;
        if let (Some(times), None) = (report.fail_times, report.fail_at) {
            return Err(Problem::invalid("fail_times", times, "only together with fail_at"));
        }
        let callback = callback_url.map(|url| callback(state.as_ref(), &url)).transpose()?;
        Ok(Self { report, callback, name })
    }
}

fn callback(jobs: &Jobs, text: &str) -> Result<Callback, Problem> {
    // A client may not know by which address the lab reaches its own sink.
    if text == SINK_PATH {
        return Ok(Callback::Sink);
    }
    let invalid = |allowed| Problem::invalid("callback_url", text, allowed);
    let url = parse_http_url(text)
        .filter(|_| text.len() <= MAX_URL_BYTES)
        .ok_or_else(|| invalid(format!("an http or https URL of up to {MAX_URL_BYTES} bytes")))?;
    jobs.sender.policy.admit(url).map_err(|refusal| {
        invalid(format!("only /webhook-sink, or an origin given with --allow-callback; {refusal}"))
            .with_status(StatusCode::UNPROCESSABLE_ENTITY)
    })
}

fn count(field: &str, value: Option<Value>, max: u32) -> Result<Option<u32>, Problem> {
    let Some(text) = value.map(text) else {
        return Ok(None);
    };
    match text.parse() {
        Ok(count) if (1..=max).contains(&count) => Ok(Some(count)),
        _ => Err(Problem::invalid(field, text, format!("a whole number from 1 to {max}"))),
    }
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
