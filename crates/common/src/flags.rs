//! Parsers for the values of command-line flags. Each error says what is allowed.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::builder::{RangedU64ValueParser, TypedValueParser};
use humantime::parse_duration;

/// A count from 1 to `max`.
pub fn up_to(max: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=max)
}

/// A duration between two others, which are written as a user would write them.
pub fn duration(min: &'static str, max: &'static str) -> impl TypedValueParser<Value = Duration> {
    let bound = |text| parse_duration(text).expect("a bound is a duration");
    let allowed = bound(min)..=bound(max);
    move |text: &str| {
        let given = parse_duration(text).ok().filter(|given| allowed.contains(given));
        given.ok_or_else(|| format!("expected a duration from {min} to {max}, with its unit"))
    }
}

#[expect(clippy::disallowed_methods, reason = "flags are read before any runtime starts")]
pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(Iterator::min);
    found.ok_or("expected a host and a port, such as 127.0.0.1:8080")
}
