//! The process's figures, under the names that Prometheus's own clients use.

use super::family::Families;
use crate::platform;

pub(super) fn collect(cpu_name: &str, out: &mut Families) {
    let process = metrics_process::collector::collect();
    let usage = platform::usage();
    out.single(
        cpu_name,
        "User and system CPU time spent.",
        usage.map(|usage| usage.cpu.as_secs_f64()).or(process.cpu_seconds_total),
    );
    for (name, help, value) in [
        ("process_threads", "Threads in the process.", process.threads),
        ("process_resident_memory_bytes", "Resident memory.", process.resident_memory_bytes),
        ("process_virtual_memory_bytes", "Virtual memory.", process.virtual_memory_bytes),
        ("process_open_fds", "Open file descriptors.", process.open_fds),
        ("process_max_fds", "The limit on open file descriptors.", process.max_fds),
        (
            "process_start_time_seconds",
            "When the process started, in Unix time.",
            process.start_time_seconds,
        ),
    ] {
        out.single(name, help, value.map(|value| value as f64));
    }
    if let Some(usage) = usage {
        let mut switches = out.family(
            "process_context_switches_total",
            "Times that a thread left its CPU: voluntary to wait, involuntary when preempted.",
        );
        switches.sample(&[("kind", "voluntary")], usage.voluntary_switches as f64);
        switches.sample(&[("kind", "involuntary")], usage.involuntary_switches as f64);
    }
}
