//! What a fan-out is asked to do.

use std::str::FromStr;
use std::time::Duration;

use http::StatusCode;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{Problem, extract};
use crate::lab::order::MAX_LATENCY;

const MAX_CALLS: usize = 1000;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Sequential,
    All,
    AllSettled,
    Any,
    Race,
    Limited,
    RaceDetached,
    Detached,
}

impl FromStr for Mode {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Self::deserialize(text.into_deserializer()).map_err(|error: serde::de::value::Error| {
            Problem::invalid("mode", text, extract::expectation(error))
                .with_status(StatusCode::NOT_FOUND)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlannedCall {
    pub latency: Duration,
    pub fails: bool,
}

/// Reads a list such as `100ms,fail:0ms,20x300ms`.
pub fn parse_calls(list: &str) -> Result<Vec<PlannedCall>, Problem> {
    let mut calls = Vec::new();
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let repeated =
            item.split_once('x').and_then(|(times, call)| Some((times.parse().ok()?, call)));
        let (times, call) = repeated.unwrap_or((1, item));
        if times > MAX_CALLS - calls.len() {
            return Err(Problem::invalid("calls", list, format!("up to {MAX_CALLS} calls")));
        }
        let failing = call.strip_prefix("fail:");
        let latency =
            extract::duration("calls", failing.unwrap_or(call), MAX_LATENCY).map_err(|_| {
                Problem::invalid(
                    "calls",
                    item,
                    "a list such as 100ms,fail:0ms,20x300ms, each up to 60s",
                )
            })?;
        calls.extend(std::iter::repeat_n(PlannedCall { latency, fails: failing.is_some() }, times));
    }
    Ok(calls)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn a_list_is_read_as_written_or_refused_as_too_long(
            items in prop::collection::vec((1..500usize, any::<bool>(), 0..60_000u64), 0..5)
        ) {
            let write = |&(times, fails, ms)| format!("{times}x{}{ms}ms", if fails { "fail:" } else { "" });
            let calls = |&(times, fails, ms)| vec![PlannedCall { latency: Duration::from_millis(ms), fails }; times];
            let meant: Vec<_> = items.iter().flat_map(calls).collect();
            let read = parse_calls(&items.iter().map(write).collect::<Vec<_>>().join(",")).ok();
            prop_assert_eq!(read, (meant.len() <= MAX_CALLS).then_some(meant));
        }

        #[test]
        fn nothing_gets_past_the_limits(list in "([0-9]{0,22}|x|fail:|ms|s|h|,|\\.|é)*") {
            let calls = parse_calls(&list).unwrap_or_default();
            prop_assert!(calls.len() <= MAX_CALLS && calls.iter().all(|call| call.latency <= MAX_LATENCY));
        }
    }
}
