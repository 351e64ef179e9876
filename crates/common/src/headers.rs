//! HTTP headers that both the driver and the webhook sender read.

use std::time::{Duration, SystemTime};

/// `Retry-After`, which is a number of seconds or a date.
pub fn retry_after(value: &[u8]) -> Option<Duration> {
    let text = str::from_utf8(value).ok()?;
    let until_date =
        || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text: &str| retry_after(text.as_bytes());
        assert_eq!(read("3"), Some(Duration::from_secs(3)));
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(read(&in_an_hour).unwrap() > Duration::from_secs(3000));
        assert_eq!(read("soon"), None);
    }
}
