//! Metric families as plain data, built from figures that are kept elsewhere.

#[derive(Default)]
pub(super) struct Families(pub Vec<Family>);

pub(super) struct Family {
    pub name: String,
    pub help: String,
    pub series: Vec<(Labels, Value)>,
}

pub(super) type Labels = Vec<(String, String)>;

pub(super) enum Value {
    Counter(f64),
    Gauge(f64),
    Histogram(Histogram),
}

pub(super) struct Histogram {
    /// Each upper bound, and how many values did not exceed it.
    pub buckets: Vec<(f64, u64)>,
    pub count: u64,
    pub sum: f64,
}

impl Families {
    /// A family with one sample and no labels. An unknown value is left out.
    pub fn single(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            self.family(name, help).sample(&[], value);
        }
    }

    pub fn family(&mut self, name: &str, help: &str) -> &mut Family {
        let index = self.0.len();
        self.0.push(Family { name: name.into(), help: help.into(), series: Vec::new() });
        &mut self.0[index]
    }
}

impl Family {
    /// A counter if the name ends in `_total`, as Prometheus's naming rules have it, else a gauge.
    pub fn sample(&mut self, labels: &[(&str, &str)], value: f64) {
        let typed = if self.name.ends_with("_total") { Value::Counter } else { Value::Gauge };
        self.push(labels, typed(value));
    }

    pub fn histogram(&mut self, labels: &[(&str, &str)], histogram: Histogram) {
        self.push(labels, Value::Histogram(histogram));
    }

    fn push(&mut self, labels: &[(&str, &str)], value: Value) {
        let labels = labels.iter().map(|&(name, value)| (name.into(), value.into()));
        self.series.push((labels.collect(), value));
    }
}
