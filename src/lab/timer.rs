//! Tokio's own `sleep`, in a form that `--max-hold` and a reset can end.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::FromRequestParts;
use http::request::Parts;

use super::shared::Lab;
use crate::http::Problem;

pub struct Timer(Lab);

impl Timer {
    /// `tokio::time::sleep`, on the server's own runtime.
    pub async fn sleep(&self, duration: Duration) -> Result<(), Problem> {
        let hangs = &self.0.hangs;
        let sleep = hangs.until_reset(tokio::time::sleep(duration));
        Ok(hangs.bound_under_block_on(sleep).await??)
    }
}

impl FromRequestParts<Lab> for Timer {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, lab: &Lab) -> Result<Self, Infallible> {
        Ok(Self(lab.clone()))
    }
}
