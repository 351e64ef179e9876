//! A report as a workflow of several steps, each undone if a later one fails.
//!
//! Temporal keeps it, and not the job store. [`Workflows`] shows it as a job all the same, so
//! `/jobs/{id}` serves both.

mod interface;
#[cfg(feature = "temporal")]
mod temporal;

use url::Url;

pub use self::interface::{StepContext, Workflows};
use crate::model::JobId;

pub const HOW_TO_ENABLE_TEMPORAL: &str = if cfg!(feature = "temporal") {
    "run `temporal server start-dev`, and start the lab with `--temporal http://127.0.0.1:7233`"
} else {
    "build the lab with `--features temporal`, run `temporal server start-dev`, and start the lab \
     with `--temporal http://127.0.0.1:7233`"
};

/// A stored job's id is a version 7 UUID, and a workflow's never is.
pub fn is_workflow(id: JobId) -> bool {
    id.get_version_num() != 7
}

#[cfg(feature = "temporal")]
pub async fn connect(url: &Url, context: StepContext) -> anyhow::Result<Box<dyn Workflows>> {
    Ok(Box::new(temporal::Temporal::connect(url, context).await?))
}

#[cfg(not(feature = "temporal"))]
pub async fn connect(_: &Url, _: StepContext) -> anyhow::Result<Box<dyn Workflows>> {
    anyhow::bail!("this build cannot use --temporal: {HOW_TO_ENABLE_TEMPORAL}")
}

/// Reads the value of `--temporal`. Temporal's own tools print it without a scheme.
pub fn parse_temporal_url(text: &str) -> Result<Url, &'static str> {
    let address = text.strip_prefix("http://").unwrap_or(text);
    Url::parse(&format!("http://{address}"))
        .ok()
        .filter(|url| url.path() == "/" && !url.authority().contains('@'))
        .ok_or("expected a server without TLS or login, such as http://127.0.0.1:7233")
}

#[cfg(test)]
mod tests {
    use super::parse_temporal_url;

    #[test]
    fn an_address_with_any_part_of_a_login_is_refused() {
        assert!(parse_temporal_url("localhost:7233").is_ok());
        for login in ["me@", "me:secret@", ":secret@"] {
            assert!(parse_temporal_url(&format!("{login}localhost:7233")).is_err(), "{login}");
        }
    }
}
