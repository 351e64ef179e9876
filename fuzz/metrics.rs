//! A selector on the first line, and a `/metrics` reply after it.

use starvelab::internals::Scrape;

pub fn fuzz(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (written, reply) = text.split_once('\n').unwrap_or((&text, ""));
    let Ok(selector) = written.parse() else { return };
    let sum = Scrape(reply.into()).read(&selector);
    assert!(sum.is_none_or(f64::is_finite));
    assert_eq!(Scrape(format!("{} 7", written.trim())).read(&selector), Some(7.0));
}
