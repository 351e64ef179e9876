//! `GET /fanout/{mode}`: one request, many backend calls, and the ways to wait for them.

mod call;
mod detached;
mod modes;
mod plan;

use axum::{Extension, Json};
use http::StatusCode;
use prometheus::{IntCounterVec, Registry};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::call::{CallRecord, Timeline};
use self::plan::Mode;
use crate::http::Problem;
use crate::http::extract::{Path, Query};
use crate::lab::Lab;
use crate::lab::db::Db;

const DEFAULT_LIMIT: usize = 2;

pub fn routes(registry: &Registry) -> prometheus::Result<OpenApiRouter<Lab>> {
    Ok(OpenApiRouter::new()
        .routes(routes!(fan_out))
        .route_layer(Extension(call::counters(registry)?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Params {
    /// Up to 1000 calls, each a latency. `fail:` before one makes it fail, and `20x` repeats it.
    #[param(example = "100ms,fail:0ms,300ms")]
    calls: Option<String>,
    /// For `limited`: how many calls may run at once.
    #[param(minimum = 1, default = 2)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Reply {
    mode: Mode,
    total_ms: f64,
    /// The calls whose answers the mode returns, by index.
    results: Vec<usize>,
    /// The state of each call at the time of the reply.
    calls: Vec<CallRecord>,
}

/// Makes the calls, and answers with the timeline of each.
#[utoipa::path(get, path = "/fanout/{mode}", tag = "fan-out", params(("mode" = Mode, Path), Params), responses(
    (status = OK, body = Reply),
    (status = BAD_REQUEST, body = Problem, content_type = "application/problem+json"),
    (status = BAD_GATEWAY, description = "The mode failed. The problem has the timeline too.", body = Problem, content_type = "application/problem+json"),
))]
async fn fan_out(
    Extension(counters): Extension<IntCounterVec>,
    db: Db,
    Path(mode): Path<String>,
    Query(params): Query<Params>,
) -> Result<Json<Reply>, Problem> {
    let mode: Mode = mode.parse()?;
    let limit = params.limit.unwrap_or(DEFAULT_LIMIT);
    if limit == 0 {
        return Err(Problem::invalid("limit", limit, "1 or more"));
    }
    let (timeline, calls) =
        Timeline::start(db, counters, &plan::parse_calls(&params.calls.unwrap_or_default())?);
    let answers = match mode {
        Mode::Sequential => modes::sequential(calls).await,
        Mode::All => modes::all(calls).await,
        Mode::AllSettled => modes::all_settled(calls).await,
        Mode::Any => modes::any(calls).await,
        Mode::Race => modes::race(calls).await,
        Mode::Limited => modes::limited(calls, limit).await,
        Mode::RaceDetached => detached::race_detached(calls).await,
        Mode::Detached => detached::detached(calls),
    };
    let reply = |results| Reply {
        mode,
        total_ms: timeline.elapsed_ms(),
        results,
        calls: timeline.records(),
    };
    match answers {
        Ok(results) => Ok(Json(reply(results))),
        Err(reason) => {
            Err(Problem::new(StatusCode::BAD_GATEWAY, reason).extended(reply(Vec::new())))
        }
    }
}
