//! Long polling: `Prefer: wait=N` (RFC 7240).

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::response::{IntoResponseParts, ResponseParts};
use http::HeaderValue;
use http::request::Parts;
use starvelab_jobs::{Job, Jobs};
use utoipa::IntoParams;

const MAX_SECONDS: u64 = 60;

#[derive(Clone, Copy, IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Wait {
    /// `wait=N` holds the reply until the job is finished, for N seconds and at most 60.
    #[param(rename = "Prefer", value_type = Option<String>, nullable = false)]
    seconds: Option<u64>,
}

impl Wait {
    pub async fn for_end_of(self, job: Arc<Job>, jobs: &Jobs) -> Arc<Job> {
        match self.seconds {
            Some(seconds) => jobs.wait_for(job, Duration::from_secs(seconds)).await,
            None => job,
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Wait {
    /// The RFC has a server ignore a preference that it cannot follow.
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let mut headers = parts.headers.get_all("prefer").iter();
        Ok(Self { seconds: headers.find_map(|value| seconds(value.to_str().ok()?)) })
    }
}

impl IntoResponseParts for Wait {
    type Error = Infallible;

    fn into_response_parts(self, mut parts: ResponseParts) -> Result<ResponseParts, Infallible> {
        if let Some(seconds) = self.seconds {
            let applied = HeaderValue::try_from(format!("wait={seconds}")).expect("plain ASCII");
            parts.headers_mut().insert("preference-applied", applied);
        }
        Ok(parts)
    }
}

fn seconds(header: &str) -> Option<u64> {
    let (_, value) = header
        .split(',')
        .filter_map(|preference| preference.split(';').next()?.split_once('='))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("wait"))?;
    Some(MAX_SECONDS.min(value.trim().trim_matches('"').parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::seconds;

    #[test]
    fn reads_the_header_as_people_write_it() {
        for header in ["wait=5", "respond-async, Wait = 5", "wait=\"5\"; x=1", "wait=5,wait=9"] {
            assert_eq!(seconds(header), Some(5), "{header}");
        }
        assert_eq!(seconds("wait=3600"), Some(60));
        for header in ["", "wait", "wait=-1", "wait=soon", "await=5", "x; wait=5"] {
            assert_eq!(seconds(header), None, "{header}");
        }
    }
}
