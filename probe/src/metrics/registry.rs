//! The probe's metrics in a registry of the prometheus crate.

use std::collections::HashMap;

use prometheus::Registry;
use prometheus::core::{Collector, Desc};
use prometheus::proto::{self, MetricFamily, MetricType};
use starvelab_inspect::{Counters, Diagnosis, WorkerSample};

use super::family::{Families, Family, Labels, Value};
use super::gather::{CPU, Metrics};
use super::{process, watch};

/// The probe's metrics for a process that has no probe, as far as an inspector can see them.
pub fn inspected_metrics(
    diagnosis: &Diagnosis,
    workers: &[WorkerSample],
    counters: &Counters,
) -> Vec<MetricFamily> {
    let mut out = Families::default();
    watch::sampled(diagnosis, workers, counters, &mut out);
    process::inspected(CPU, counters, &mut out);
    converted(out)
}

pub(crate) fn register(metrics: Metrics, registry: &Registry) -> prometheus::Result<()> {
    let (name, help) = watch::WORKERS;
    let names = registry.gather().into_iter().map(|family| family.name().to_owned());
    registry.register(Box::new(Registered {
        metrics,
        identity: Desc::new(name.into(), help.into(), Vec::new(), HashMap::new())?,
        taken: names.filter(|name| name.contains("process_")).collect(),
    }))
}

struct Registered {
    metrics: Metrics,
    /// The one metric that is declared to the registry, so that it refuses a second probe.
    identity: Desc,
    /// The names of a process collector that the registry had before.
    taken: Vec<String>,
}

impl Registered {
    /// A registry may put a prefix before each name.
    fn is_taken(&self, name: &str) -> bool {
        self.taken.iter().any(|taken| taken.ends_with(name))
    }
}

impl Collector for Registered {
    fn desc(&self) -> Vec<&Desc> {
        vec![&self.identity]
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let cpu_name = match self.is_taken(CPU) {
            // prometheus's own collector counts whole seconds, too coarse for a short run.
            true => "starvelab_cpu_seconds_total",
            false => CPU,
        };
        let mut families = self.metrics.gather(cpu_name);
        families.0.retain(|family| !self.is_taken(&family.name));
        converted(families)
    }
}

/// Leaves out the families that have no series.
pub(super) fn converted(families: Families) -> Vec<MetricFamily> {
    let convert = |Family { name, help, series }| {
        let mut family = MetricFamily::default();
        family.set_name(name);
        family.set_help(help);
        for (labels, value) in series {
            let mut metric = labelled(labels);
            family.set_field_type(set_value(&mut metric, value));
            family.mut_metric().push(metric);
        }
        family
    };
    families.0.into_iter().filter(|family| !family.series.is_empty()).map(convert).collect()
}

fn labelled(labels: Labels) -> proto::Metric {
    let pair = |(name, value)| {
        let mut pair = proto::LabelPair::default();
        pair.set_name(name);
        pair.set_value(value);
        pair
    };
    proto::Metric::from_label(labels.into_iter().map(pair).collect())
}

fn set_value(metric: &mut proto::Metric, value: Value) -> MetricType {
    match value {
        Value::Counter(value) => {
            let mut counter = proto::Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
            MetricType::COUNTER
        }
        Value::Gauge(value) => {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
            MetricType::GAUGE
        }
        Value::Histogram(values) => {
            let bucket = |(bound, count)| {
                let mut bucket = proto::Bucket::default();
                bucket.set_upper_bound(bound);
                bucket.set_cumulative_count(count);
                bucket
            };
            let mut histogram = proto::Histogram::default();
            histogram.set_bucket(values.buckets.into_iter().map(bucket).collect());
            histogram.set_sample_count(values.count);
            histogram.set_sample_sum(values.sum);
            metric.set_histogram(histogram);
            MetricType::HISTOGRAM
        }
    }
}
