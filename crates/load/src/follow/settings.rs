//! How a scenario asks for its jobs to be followed.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::inbox::Inbox;

/// Follows each job that gets 202. Its arrival succeeds only when the job is known to be complete.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Follow {
    pub by: By,
    /// How long after its 202 a job counts as lost: 1m if not set.
    #[serde(default = "a_minute", with = "humantime_serde")]
    #[schemars(with = "String")]
    pub within: Duration,
    #[serde(skip)]
    pub(crate) inbox: Inbox,
}

fn a_minute() -> Duration {
    Duration::from_secs(60)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    /// Asks `Location` as often as `Retry-After` says.
    Polling,
    /// Asks `Location` with `Prefer: wait=30`.
    LongPolling,
    /// Listens to the server-sent events at `Location` + `/events`.
    Events,
    /// Waits for a webhook at `{callback}`, a URL that the body must pass on.
    Callback,
}

impl fmt::Display for Follow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = match self.by {
            By::Polling => "polling",
            By::LongPolling => "long-polling",
            By::Events => "events",
            By::Callback => "callback",
        };
        write!(f, "follows each job by {by} for up to {}", humantime::format_duration(self.within))
    }
}
