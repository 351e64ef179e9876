//! The control server. It runs on its own thread, so it answers while the other one starves.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use http::StatusCode;
use serde::Deserialize;
use starvelab_probe::Monitor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use utoipa::IntoParams;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{openapi, replies};
use crate::http::Problem;
use crate::http::extract::{self, Query};
use crate::http::guard::Access;
use crate::lab::Lab;
use crate::measure::watch::MAX_SLOWDOWN;

const DRAIN_LIMIT: Duration = Duration::from_secs(5);
const DRAIN_CHECK_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Control {
    lab: Lab,
    monitor: Monitor,
    /// Where this machine reaches the server that starves.
    server: SocketAddr,
    resetting: Arc<Mutex<()>>,
}

impl Control {
    pub fn new(lab: Lab, monitor: Monitor, server: SocketAddr) -> Self {
        Self { lab, monitor, server, resetting: Arc::default() }
    }
}

/// The routes of this file and `more`, with the API docs of both ports, all behind one guard.
pub fn router(
    control: Control,
    more: OpenApiRouter,
    access: Access,
    server_api: OpenApi,
) -> Router {
    let server_port = control.server.port();
    let (router, control_api) = OpenApiRouter::new()
        .routes(routes!(metrics))
        .routes(routes!(diagnosis))
        .routes(routes!(tasks))
        .routes(routes!(reset))
        .routes(routes!(slow_backend))
        .with_state(control)
        .merge(more)
        .split_for_parts();
    replies::guarded(router.merge(openapi::routes(server_api, server_port, control_api)), access)
}

/// Metrics in Prometheus's text format.
#[utoipa::path(get, path = "/metrics", tag = "control", responses((status = OK, body = str)))]
async fn metrics(State(control): State<Control>) -> impl IntoResponse {
    replies::metrics(control.monitor.metrics_text())
}

/// What starves the server right now, and at which line. `limits` says what could not be watched.
#[utoipa::path(get, path = "/diagnosis", tag = "control", responses((status = OK, body = Object)))]
async fn diagnosis(State(control): State<Control>) -> impl IntoResponse {
    replies::diagnosis(&serde_json::json!(control.monitor.diagnosis()))
}

/// Every request in flight, grouped by the line at which it waits.
#[utoipa::path(get, path = "/tasks", tag = "control", responses((status = OK, body = Object)))]
async fn tasks(State(control): State<Control>) -> impl IntoResponse {
    replies::diagnosis(&serde_json::json!(control.monitor.tasks().await))
}

/// Ends every hang, fails the requests queued behind them, and ends a slowdown of the backend.
#[utoipa::path(post, path = "/reset", tag = "control", responses((status = NO_CONTENT, description = "The reset is done.")))]
async fn reset(State(control): State<Control>) -> Result<StatusCode, Problem> {
    // Its own task: a client that hangs up must not leave the reset unfinished.
    let resetting = tokio::spawn(async move {
        let _one_at_a_time = control.resetting.lock().await;
        control.lab.backend.slow_down(Duration::ZERO);
        control.lab.hangs.end_all();
        tokio::time::timeout(DRAIN_LIMIT, drain(&control)).await.ok();
        control.lab.hangs.allow_again();
    });
    resetting.await.map_err(Problem::internal)?;
    Ok(StatusCode::NO_CONTENT)
}

/// Waits until the server has emptied its queues. Requests in the kernel's accept queue have
/// no time stamp, so this joins the queue behind them and waits for its own turn.
async fn drain(control: &Control) -> std::io::Result<()> {
    let mut last_in_line = TcpStream::connect(control.server).await?;
    last_in_line.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").await?;
    last_in_line.read_to_end(&mut Vec::new()).await?;
    loop {
        tokio::time::sleep(DRAIN_CHECK_EVERY).await;
        if control.lab.executor.offloads_waiting() == 0 {
            return Ok(());
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Slowdown {
    /// What to add to each query's latency, from `0` to `60s`.
    #[param(example = "500ms")]
    extra: String,
}

/// Makes every backend query slower, until the next call or a reset.
#[utoipa::path(post, path = "/slow-backend", tag = "control", params(Slowdown), responses((status = NO_CONTENT, description = "Done.")))]
async fn slow_backend(
    State(control): State<Control>,
    Query(slowdown): Query<Slowdown>,
) -> Result<StatusCode, Problem> {
    control.lab.backend.slow_down(extract::duration("extra", &slowdown.extra, MAX_SLOWDOWN)?);
    Ok(StatusCode::NO_CONTENT)
}
