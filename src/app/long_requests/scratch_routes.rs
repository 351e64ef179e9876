//! `/live/scratch`: starting the scratch lab, crashing it, and calling it.
//!
//! It listens on loopback ports that a browser outside a container cannot reach, so the page calls
//! it through this control port.

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::any;
use http::StatusCode;
use http::header::{CONNECTION, TRANSFER_ENCODING};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, IntoResponses, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::scratch_lab::ScratchLab;
use crate::http::Problem;
use crate::http::extract::{Path, read_body};

/// No others, so that this lab's token stays here.
const FORWARDED_HEADERS: [&str; 4] = ["idempotency-key", "last-event-id", "prefer", "report-name"];

#[derive(Clone)]
struct Scratch {
    lab: ScratchLab,
    client: reqwest::Client,
}

pub fn routes() -> anyhow::Result<OpenApiRouter> {
    // It speaks no TLS, so it need not load the system's certificates.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    Ok(OpenApiRouter::new()
        .routes(routes!(start_scratch_lab))
        .routes(routes!(kill_scratch_lab))
        .routes(routes!(restart_scratch_lab))
        .route("/live/scratch/{id}/{*path}", any(forward))
        .with_state(Scratch { lab: ScratchLab::default(), client }))
}

#[derive(Serialize, ToSchema)]
struct Started {
    id: String,
}

/// Starts a lab with data of its own, in place of the last one.
///
/// Its `/reports`, `/jobs`, `/webhook-sink` and `/live/work` are under `/live/scratch/{id}`.
#[utoipa::path(post, path = "/live/scratch", tag = "live page", responses((status = OK, description = "It is serving.", body = Started)))]
async fn start_scratch_lab(State(scratch): State<Scratch>) -> Result<Json<Started>, Problem> {
    Ok(Json(Started { id: scratch.lab.start().await.map_err(unavailable)? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Id {
    /// From `POST /live/scratch`.
    id: String,
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
enum ScratchResponses {
    /// Done.
    #[response(status = NO_CONTENT)]
    Done,
    /// That scratch lab has ended.
    #[response(status = GONE, content_type = "application/problem+json")]
    Ended(Problem),
}

/// Ends the scratch lab as `kill -9` does.
#[utoipa::path(
    post,
    path = "/live/scratch/{id}/kill",
    tag = "live page",
    params(Id),
    responses(ScratchResponses)
)]
async fn kill_scratch_lab(
    State(scratch): State<Scratch>,
    Path(Id { id }): Path<Id>,
) -> Result<StatusCode, Problem> {
    scratch.lab.get(&id).await?.kill().await.map_err(unavailable)?;
    Ok(StatusCode::NO_CONTENT)
}

/// Starts it again, on the data that it had.
#[utoipa::path(
    post,
    path = "/live/scratch/{id}/restart",
    tag = "live page",
    params(Id),
    responses(ScratchResponses)
)]
async fn restart_scratch_lab(
    State(scratch): State<Scratch>,
    Path(Id { id }): Path<Id>,
) -> Result<StatusCode, Problem> {
    scratch.lab.get(&id).await?.restart().await.map_err(unavailable)?;
    Ok(StatusCode::NO_CONTENT)
}

/// Answers 502 where a client of the scratch lab itself would get no answer.
async fn forward(
    State(scratch): State<Scratch>,
    Path((id, path)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Problem> {
    let no_answer = || Problem::new(StatusCode::BAD_GATEWAY, "the scratch lab did not answer");
    let addresses = {
        let mut lab = scratch.lab.get(&id).await?;
        // Once it is dead, its ports may be another program's.
        lab.ensure_running().map_err(|_| no_answer())?;
        lab.addresses.clone()
    };
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-".contains(&byte));
    let address = match path.split_once('/') {
        Some(("reports" | "jobs", _)) if is_plain => addresses.server,
        _ if ["webhook-sink", "live/work"].contains(&path.as_str()) => addresses.control,
        _ => return Err(Problem::no_such_route(request.uri().clone()).await),
    };

    let (head, body) = request.into_parts();
    let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let mut call = scratch.client.request(head.method, format!("http://{address}/{path}{query}"));
    for name in FORWARDED_HEADERS {
        if let Some(value) = head.headers.get(name) {
            call = call.header(name, value);
        }
    }
    let reply = call.body(read_body(body).await?).send().await.map_err(|_| no_answer())?;
    let mut response = http::Response::from(reply).map(Body::new);
    for of_that_connection in [CONNECTION, TRANSFER_ENCODING] {
        response.headers_mut().remove(of_that_connection);
    }
    Ok(response)
}

fn unavailable(error: anyhow::Error) -> Problem {
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("the scratch lab failed: {error:#}"))
}
