//! What the sampler saw: the figures that stay true during a hang.

use starvelab_inspect::{Counters, Diagnosis, Kind, WorkerSample, WorkerState};

use super::family::Families;
use crate::platform;
use crate::shared::Snapshot;

pub(super) const WORKERS: (&str, &str) = (
    "starvelab_workers",
    "Threads that run tasks: Tokio's workers, and those of any registered pool.",
);

pub(super) fn collect(latest: &Snapshot, out: &mut Families) {
    if latest.workers.is_empty() {
        return; // The sampler has ended, and unknown is not zero.
    }
    let counters = Counters {
        blocked_time: latest.blocked_time,
        findings_begun: latest.findings_begun,
        throttled_time: latest.throttled_time,
        accept_queue: platform::accept_queue(&latest.listeners),
        ..Counters::default()
    };
    sampled(&latest.diagnosis, &latest.workers, &counters, out);
    out.single(
        "starvelab_blocking_pool_wait_seconds",
        "How long a spawn_blocking call waits for a thread.",
        latest.blocking_pool_wait.as_secs_f64(),
    );
}

/// The families that need no probe in the process.
pub(super) fn sampled(
    diagnosis: &Diagnosis,
    all: &[WorkerSample],
    counters: &Counters,
    out: &mut Families,
) {
    out.single(
        "starvelab_accept_queue_length",
        "Connections that the kernel has established and the process has not yet accepted.",
        counters.accept_queue.map(f64::from),
    );
    out.single(
        "starvelab_cpu_throttled_seconds_total",
        "Time for which the cgroup's CPU quota has paused the process.",
        counters.throttled_time.map(|time| time.as_secs_f64()),
    );
    if all.is_empty() {
        return;
    }
    let workers = |state| all.iter().filter(|worker| worker.state == state).count() as f64;
    out.single(WORKERS.0, WORKERS.1, all.len() as f64);
    out.single(
        "starvelab_workers_blocked",
        "Workers that are blocked inside a task right now, such as in a sleep, a lock or synchronous I/O.",
        workers(WorkerState::Blocked),
    );
    out.single(
        "starvelab_workers_running",
        "Workers that are on a CPU, or ready for one, right now.",
        workers(WorkerState::Running),
    );
    out.single(
        "starvelab_workers_blocked_seconds_total",
        "Time that workers have spent blocked inside a task, estimated from samples.",
        counters.blocked_time.as_secs_f64(),
    );

    let current = out.family("starvelab_findings", "Findings in the current diagnosis.");
    for kind in Kind::ALL {
        let findings = diagnosis.findings.iter();
        let count = findings.filter(|finding| finding.kind == kind).count();
        current.sample(&[("kind", kind.as_str())], count as f64);
    }
    let begun = out.family(
        "starvelab_findings_begun_total",
        "Findings that have begun since the process started.",
    );
    for (kind, count) in Kind::ALL.iter().zip(counters.findings_begun) {
        begun.sample(&[("kind", kind.as_str())], count as f64);
    }

    let lost = out.family(
        "starvelab_finding_time_lost_seconds",
        "Time lost to each current finding since it began, with its route and source line.",
    );
    let mut by_labels = std::collections::BTreeMap::<_, u64>::new();
    for finding in &diagnosis.findings {
        let labels = (finding.kind, finding.location(), finding.route.as_deref());
        *by_labels.entry(labels).or_default() += finding.time_lost_ms;
    }
    for ((kind, location, route), millis) in by_labels {
        let labels = [
            ("kind", kind.as_str()),
            ("location", location.as_deref().unwrap_or_default()),
            ("route", route.unwrap_or_default()),
        ];
        lost.sample(&labels, millis as f64 / 1000.0);
    }
}
