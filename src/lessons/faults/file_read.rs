//! A route that is not at fault. `tokio::fs` runs on the blocking pool, so this hangs when other
//! routes have filled that pool, while `/healthz` stays green.

use axum::extract::State;

use crate::http::Problem;
use crate::lab::Lab;

/// Asks the file system about the working folder, through `tokio::fs`.
#[utoipa::path(get, path = "/faults/file-read", tag = "faults", responses((status = OK, body = str)))]
pub async fn read_metadata(State(lab): State<Lab>) -> Result<&'static str, Problem> {
    let metadata = lab.hangs.bound(tokio::fs::metadata(".")).await?;
    metadata.map(|_| "ok\n").map_err(Problem::internal)
}
