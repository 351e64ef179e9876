//! Reading figures out of Prometheus's text format.

use std::str::FromStr;

/// `name` or `name{label="value", …}`. It stands for the sum of the series that match.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    name: String,
    labels: Vec<(String, String)>,
}

impl Selector {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), labels: Vec::new() }
    }

    pub(super) fn with(mut self, label: &str, value: &str) -> Self {
        let escaped = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        self.labels.push((label.into(), escaped));
        self
    }

    pub fn is_counter(&self) -> bool {
        ["_total", "_count", "_sum", "_bucket"].iter().any(|suffix| self.name.ends_with(suffix))
    }

    /// Reads a selector off the front of `text`. Escapes in a value are kept as they are written.
    fn take(text: &str) -> Option<(Self, &str)> {
        let (name, rest) = take_name(text)?;
        let mut selector = Self { name: name.to_owned(), labels: Vec::new() };
        let Some(mut rest) = rest.strip_prefix('{') else {
            return Some((selector, rest));
        };
        loop {
            if let Some(rest) = rest.trim_start().strip_prefix('}') {
                return Some((selector, rest));
            }
            let (label, after) = take_name(rest)?;
            let (value, after) = take_quoted(after.strip_prefix('=')?.trim_start())?;
            selector.labels.push((label.to_owned(), value.to_owned()));
            rest = after.trim_start().trim_start_matches(',');
        }
    }
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Self::take(text.trim()) {
            Some((selector, "")) => Ok(selector),
            _ => Err(r#"expected a metric such as 'name' or 'name{label="value"}'"#),
        }
    }
}

fn take_name(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_:".contains(c));
    let name = &text[..text.len() - rest.len()];
    (!name.is_empty()).then(|| (name, rest.trim_start()))
}

fn take_quoted(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('"')?;
    let mut escaped = false;
    text.split_once(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })
}

/// The body of one `/metrics` reply.
#[derive(Clone)]
pub struct Scrape(pub String);

impl Scrape {
    /// `None` when no series matches, which is not the same as 0.
    pub fn read(&self, wanted: &Selector) -> Option<f64> {
        let lines = self.0.lines().filter(|line| line.starts_with(&wanted.name));
        let series =
            lines.filter_map(Selector::take).filter(|(series, _)| series.name == wanted.name);
        let value = |(series, rest): (Selector, &str)| {
            let matches = wanted.labels.iter().all(|label| series.labels.contains(label));
            let value: f64 = rest.split_whitespace().next()?.parse().ok()?;
            (matches && value.is_finite()).then_some(value)
        };
        series.filter_map(value).reduce(|sum, value| sum + value).filter(|sum| sum.is_finite())
    }

    /// A counter that is missing has not been counted yet.
    pub(super) fn increase_since(&self, earlier: &Self, counter: &Selector) -> f64 {
        self.read(counter).unwrap_or(0.0) - earlier.read(counter).unwrap_or(0.0)
    }
}

#[cfg(test)]
mod tests {
    use prometheus::{IntGaugeVec, Opts, TextEncoder, core::Collector};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_selector_sums_the_series_that_match() {
        let scrape = Scrape(
            "# HELP jobs\njobs{a=\"1\",b=\"x\"} 2\njobs{a=\"2\",b=\"x\"} 3 17000\njobs_total 9\n"
                .into(),
        );
        let read = |selector: &str| scrape.read(&selector.parse().unwrap());
        assert_eq!(read("jobs"), Some(5.0));
        assert_eq!(read(r#"jobs{ b = "x", a="2" }"#), Some(3.0));
        assert_eq!(read(r#"jobs{a="3"}"#), None);
        assert_eq!(read("job"), None);
        assert!("rate(jobs[1m])".parse::<Selector>().is_err());
    }

    #[test]
    fn a_sum_too_large_for_a_number_is_no_reading() {
        let scrape = Scrape("g{a=\"1\"} 1e308\ng{a=\"2\"} 1e308".into());
        assert_eq!(scrape.read(&"g".parse().unwrap()), None);
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn it_reads_what_prometheus_writes(label in "[{}\"\\\\\n ,=é0-9]*", value in 0..1000i64) {
            let gauge = IntGaugeVec::new(Opts::new("g", "help"), &["a", "b"]).unwrap();
            gauge.with_label_values(&[label.as_str(), "wanted"]).set(value);
            gauge.with_label_values(&[label.as_str(), "other"]).set(1);
            let scrape = Scrape(TextEncoder::new().encode_to_string(&gauge.collect()).unwrap());
            prop_assert_eq!(scrape.read(&r#"g{b="wanted"}"#.parse().unwrap()), Some(value as f64));
            prop_assert_eq!(scrape.read(&Selector::named("g").with("a", &label)), Some(value as f64 + 1.0));
        }
    }
}
