//! A process that is watched from outside, under the names of the probe's metrics.

use prometheus::TextEncoder;
use prometheus::proto::LabelPair;
use starvelab_diagnose::Snapshot;
use starvelab_probe::{Kind, inspected_metrics};

/// Only a probe can find these, so their counts are unknown, and not 0.
const UNSEEN: [Kind; 4] =
    [Kind::BlockingPoolFull, Kind::RequestsStuck, Kind::TasksStuck, Kind::CpuSaturated];

pub fn metrics_text(snapshot: &Snapshot) -> String {
    // With no workers, their metrics are left out: unknown is not zero.
    let workers = if snapshot.can_judge() { &snapshot.workers[..] } else { &[] };
    let mut families = inspected_metrics(&snapshot.diagnosis, workers, &snapshot.counters);
    for family in &mut families {
        let is_unseen = |label: &LabelPair| {
            label.name() == "kind" && UNSEEN.iter().any(|kind| kind.as_str() == label.value())
        };
        family.mut_metric().retain(|metric| !metric.get_label().iter().any(is_unseen));
    }
    families.retain(|family| !family.get_metric().is_empty());
    TextEncoder.encode_to_string(&families).expect("each family has a name and a sample")
}
