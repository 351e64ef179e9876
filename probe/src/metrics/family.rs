//! Builds metric families from figures that are kept elsewhere.

use prometheus::proto::{Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType};

#[derive(Default)]
pub(super) struct Families(Vec<MetricFamily>);

impl Families {
    /// A family with one sample and no labels. An unknown value is left out.
    pub fn single(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            self.family(name, help).sample(&[], value);
        }
    }

    /// A counter if the name ends in `_total`, as Prometheus's naming rules have it, else a gauge.
    pub fn family(&mut self, name: &str, help: &str) -> Family<'_> {
        let mut family = MetricFamily::default();
        family.set_name(name.into());
        family.set_help(help.into());
        family.set_field_type(match name.ends_with("_total") {
            true => MetricType::COUNTER,
            false => MetricType::GAUGE,
        });
        let index = self.0.len();
        self.0.push(family);
        Family(&mut self.0[index])
    }

    pub fn into_vec(self) -> Vec<MetricFamily> {
        self.0
    }
}

pub(super) struct Family<'a>(&'a mut MetricFamily);

impl Family<'_> {
    pub fn sample(&mut self, labels: &[(&str, &str)], value: f64) {
        let mut metric = labelled(labels);
        if self.0.get_field_type() == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        self.0.mut_metric().push(metric);
    }

    pub fn histogram(&mut self, labels: &[(&str, &str)], histogram: Histogram) {
        let mut metric = labelled(labels);
        metric.set_histogram(histogram);
        self.0.set_field_type(MetricType::HISTOGRAM);
        self.0.mut_metric().push(metric);
    }
}

fn labelled(labels: &[(&str, &str)]) -> Metric {
    let pair = |&(name, value): &(&str, &str)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    };
    Metric::from_label(labels.iter().map(pair).collect())
}
