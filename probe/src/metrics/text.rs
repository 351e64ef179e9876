//! Prometheus's text format, for a build without the prometheus crate.

use std::fmt;

use super::family::{Families, Family, Labels, Value};

impl fmt::Display for Families {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|family| write_family(f, family))
    }
}

fn write_family(f: &mut fmt::Formatter<'_>, Family { name, help, series }: &Family) -> fmt::Result {
    let kind = match series.first() {
        None => return Ok(()),
        Some((_, Value::Counter(_))) => "counter",
        Some((_, Value::Gauge(_))) => "gauge",
        Some((_, Value::Histogram(_))) => "histogram",
    };
    writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
    for (labels, value) in series {
        let plain = braces(labels, None);
        match value {
            Value::Counter(value) | Value::Gauge(value) => writeln!(f, "{name}{plain} {value}")?,
            Value::Histogram(histogram) => {
                let buckets = histogram.buckets.iter().map(|(le, count)| (le.to_string(), *count));
                for (le, count) in buckets.chain([("+Inf".into(), histogram.count)]) {
                    writeln!(f, "{name}_bucket{} {count}", braces(labels, Some(le)))?;
                }
                writeln!(f, "{name}_sum{plain} {}", histogram.sum)?;
                writeln!(f, "{name}_count{plain} {}", histogram.count)?;
            }
        }
    }
    Ok(())
}

fn braces(labels: &Labels, upper_bound: Option<String>) -> String {
    let pair = |(name, value): &(String, String)| {
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        format!("{name}=\"{value}\"")
    };
    let upper_bound = upper_bound.map(|bound| ("le".to_owned(), bound));
    let pairs: Vec<_> = labels.iter().chain(&upper_bound).map(pair).collect();
    if pairs.is_empty() { String::new() } else { format!("{{{}}}", pairs.join(",")) }
}

#[cfg(all(test, feature = "metrics"))]
mod tests {
    use super::super::family::Histogram;
    use super::super::registry::converted;
    use super::*;

    #[test]
    fn the_text_is_what_the_prometheus_crate_writes() {
        let mut out = Families::default();
        out.single("polls_total", "Polls.", 3.0);
        out.family("unused", "Has no series.");
        out.family("waits", "Waits.").sample(&[("kind", "a"), ("route", "/\"\\\n")], 0.25);
        let histogram = Histogram { buckets: vec![(0.005, 1), (1.0, 2)], count: 3, sum: 2.5 };
        out.family("seconds", "Time.").histogram(&[("route", "/")], histogram);
        let ours = out.to_string();
        assert_eq!(ours, prometheus::TextEncoder.encode_to_string(&converted(out)).unwrap());
    }
}
