//! A route that is not at fault. `tokio::fs` runs on the blocking pool, so this hangs when other
//! routes have filled that pool, while `/healthz` stays green.

use crate::http::Problem;

/// Asks the file system about the working folder, through `tokio::fs`.
#[utoipa::path(get, path = "/faults/file-read", tag = "faults", responses((status = OK, body = str)))]
pub async fn read_metadata() -> Result<&'static str, Problem> {
    tokio::fs::metadata(".").await?;
    Ok("ok\n")
}
