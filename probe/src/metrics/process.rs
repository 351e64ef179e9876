//! The process's figures, under the names that Prometheus's own clients use.

use super::family::Families;
use crate::platform;

const CPU_HELP: &str = "User and system CPU time spent.";

pub(super) fn collect(cpu_name: &str, out: &mut Families) {
    out.single(cpu_name, CPU_HELP, platform::process_cpu_time().as_secs_f64());
    #[cfg(feature = "metrics")]
    {
        let process = metrics_process::collector::collect();
        sizes([process.threads, process.resident_memory_bytes, process.start_time_seconds], out);
        for (name, help, value) in [
            ("process_virtual_memory_bytes", "Virtual memory.", process.virtual_memory_bytes),
            ("process_open_fds", "Open file descriptors.", process.open_fds),
            ("process_max_fds", "The limit on open file descriptors.", process.max_fds),
        ] {
            out.single(name, help, value.map(|value| value as f64));
        }
    }
    if let Some(usage) = platform::usage() {
        let switches = out.family(
            "process_context_switches_total",
            "Times that a thread left its CPU: voluntary to wait, involuntary when preempted.",
        );
        for (kind, count) in usage.switches_by_kind(cfg!(target_vendor = "apple")) {
            switches.sample(&[("kind", kind)], count as f64);
        }
    }
}

/// The figures that can be read from outside.
#[cfg(feature = "metrics")]
pub(super) fn inspected(
    cpu_name: &str,
    counters: &starvelab_inspect::Counters,
    out: &mut Families,
) {
    out.single(cpu_name, CPU_HELP, counters.cpu_time.as_secs_f64());
    sizes([Some(counters.threads as u64), counters.memory_bytes, counters.start_unix_s], out);
}

#[cfg(feature = "metrics")]
fn sizes([threads, memory, start]: [Option<u64>; 3], out: &mut Families) {
    for (name, help, value) in [
        ("process_threads", "Threads in the process.", threads),
        ("process_resident_memory_bytes", "Resident memory.", memory),
        ("process_start_time_seconds", "When the process started, in Unix time.", start),
    ] {
        out.single(name, help, value.map(|value| value as f64));
    }
}
