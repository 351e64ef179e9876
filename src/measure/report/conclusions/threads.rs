//! What the server's threads were doing.

use starvelab_common::figures::number;
use starvelab_probe::{Kind, Wait};

use crate::measure::report::result::{Capacity, VariantResult};

const LOW_CPU_PERCENT: f64 = 25.0;
/// How far a measured capacity may be from the predicted one, and still agree with it.
const TOLERANCE: f64 = 0.25;

/// Low CPU is remarkable only if the threads were asleep, and not waiting for a core.
pub fn cpu_used(variant: &VariantResult) -> Option<String> {
    let cpu = variant.cpu_percent?;
    let were_asleep = variant.found(Kind::WorkerBlocked) || variant.found(Kind::BlockingPoolFull);
    let only =
        if cpu < LOW_CPU_PERCENT && were_asleep && !lacked_cpu(variant) { "only " } else { "" };
    Some(format!("the server used {only}{}% of one core", number(cpu)))
}

pub fn lacked_cpu(variant: &VariantResult) -> bool {
    variant.found(Kind::CpuSaturated)
        || variant.found(Kind::CpuThrottled)
        || waited_for_a_core(variant).is_some()
}

/// In most samples, workers were ready to run and got under half of the CPU that they wanted.
pub fn waited_for_a_core(variant: &VariantResult) -> Option<String> {
    let samples = variant.timeline.iter();
    let cores = samples
        .filter_map(|at| Some((*at.metrics.get("workers_running")?, at.cpu_percent? / 100.0)));
    let short: Vec<_> = cores.filter(|(wanted, got)| *got < wanted / 2.0).collect();
    let (wanted, got) = short.iter().fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    let is_lasting = short.len() >= 3 && 2 * short.len() > variant.timeline.len();
    (is_lasting && variant.timed_out_loads().next().is_some()).then(|| {
        format!("Its workers waited for a core: they got {:.0}% of the CPU time that they were ready to use.", 100.0 * got / wanted)
    })
}

/// Little's law, where the backend's mean is that of the queries that held the threads.
pub fn capacity(variant: &VariantResult) -> Option<String> {
    let Capacity { pool, threads, latency_ms, predicted_per_s, measured_per_s } =
        variant.capacity.as_ref()?;
    // Beside much longer queries, finished or not, the mean stands for none of them.
    if variant.backend_longest_ms > Some(2.0 * latency_ms) {
        return None;
    }
    let share = measured_per_s / predicted_per_s;
    let (latency, predicted, measured) =
        (number(*latency_ms), number(*predicted_per_s), number(*measured_per_s));
    if (share - 1.0).abs() <= TOLERANCE {
        return Some(format!(
            "Its {pool} were all waiting for the backend, so capacity = {threads} {pool} / {latency} ms = {predicted} queries/s. It made {measured} a second, counting those whose client had given up."
        ));
    }
    let found_a_lock = variant.findings().iter().any(|found| found.waits_on == Some(Wait::Lock));
    (share < 1.0).then(|| {
        format!(
            "Its {pool} were all waiting, yet they made {measured} queries/s, where {threads} {pool} / {latency} ms would allow {predicted}. They also waited for {}.",
            if found_a_lock { "a lock" } else { "something other than the backend" }
        )
    })
}

pub fn blocking_per_request(variant: &VariantResult) -> Option<String> {
    // The sentence on capacity already has this time.
    let each = variant
        .blocked_ms_each
        .filter(|_| variant.headroom.is_some() && capacity(variant).is_none())?;
    let route = variant
        .findings()
        .iter()
        .find(|found| found.kind == Kind::WorkerBlocked)?
        .route
        .as_ref()?;
    Some(format!("A request to {route} blocks a worker for {} ms on average.", number(each)))
}
