//! The health check. It does no work, so when it is slow, another route has taken its thread.

/// Answers at once, if a thread is free to run it.
#[utoipa::path(get, path = "/healthz", tag = "bystander", responses((status = OK, body = str)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}
