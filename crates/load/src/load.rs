//! What to send, when, and how its clients behave.

use std::time::Duration;

use http::header::{HOST, USER_AGENT};
use humantime::format_duration;
use starvelab_common::figures::round;

use crate::follow::Follow;
use crate::request::RequestTemplate;
use crate::retry::Retry;
use crate::schedule::{Schedule, Stage};

#[derive(Clone, Debug)]
pub struct Load {
    pub name: String,
    pub request: RequestTemplate,
    pub schedule: Schedule,
    pub timeout: Duration,
    pub retry: Option<Retry>,
    pub follow: Option<Follow>,
}

impl Load {
    /// All that it takes to repeat the load. What may hold a secret has a `<placeholder>`.
    pub(crate) fn settings(&self) -> String {
        let stage = |stage: &Stage| match stage.rate {
            0.0 => format!("a pause of {}", format_duration(stage.duration)),
            rate => format!("{}/s for {}", round(rate), format_duration(stage.duration)),
        };
        let stages = self.schedule.0.iter().filter(|stage| !stage.duration.is_zero());
        let mut parts = vec![
            stages.map(stage).collect::<Vec<_>>().join(", then "),
            format!("timeout {}", format_duration(self.timeout)),
        ];
        parts.extend(self.retry.as_ref().map(Retry::to_string));
        parts.extend(self.follow.as_ref().map(Follow::to_string));

        let RequestTemplate { uri, headers, body, .. } = &self.request;
        let headers = headers.keys().filter(|name| ![HOST, USER_AGENT].contains(name));
        let mut hidden: Vec<_> = uri.query().map(|_| "<query>".to_owned()).into_iter().collect();
        hidden.extend(headers.map(|name| format!("<{name} header>")));
        hidden.extend((!body.is_empty()).then(|| "<body>".into()));
        parts.extend((!hidden.is_empty()).then(|| format!("not shown: {}", hidden.join(", "))));
        parts.join("; ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_have_stages_and_retries_and_no_secret() {
        let stage = |rate, seconds| Stage { rate, duration: Duration::from_secs(seconds) };
        let request = RequestTemplate::new("POST", "/a?key=1", [("Key", "2")], "3".into());
        let load = Load {
            name: "a".into(),
            request: request.unwrap(),
            schedule: Schedule(vec![stage(0.0, 1), stage(60.0, 3), stage(0.5, 4)]),
            timeout: Duration::from_millis(500),
            retry: toml::from_str(
                "attempts = 4\nbackoff = '2s'\njitter = true\nbudget_percent = 10",
            )
            .ok(),
            follow: None,
        };
        assert_eq!(
            load.settings(),
            "a pause of 1s, then 60/s for 3s, then 0.5/s for 4s; timeout 500ms; \
             up to 4 attempts, backoff 2s with jitter, retry budget 10%; \
             not shown: <query>, <key header>, <body>"
        );
    }
}
