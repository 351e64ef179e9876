//! The probe, tried from outside on a service of its own.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(clippy::disallowed_methods, reason = "none of this is asynchronous")]

mod awaits;
mod degraded;
mod incidents;
mod look_alikes;
mod metrics;
mod outside;
mod starvation;

use starvelab_probe::{Finding, Kind};
use starvelab_probe_trials::Server;

fn start(switches: &[&str]) -> Server {
    Server::start(switches, |_| {})
}

/// Waits for a finding of `kind` at the line whose comment is `marker`.
#[track_caller]
fn found_at(server: &Server, kind: Kind, marker: &str) -> Finding {
    let location = location_of(marker);
    server.finding(|found| found.kind == kind && found.location().as_ref() == Some(&location))
}

fn location_of(marker: &str) -> String {
    let find = |(name, source): (&str, &str)| {
        let index = source.lines().position(|line| line.ends_with(&format!("// {marker}")))?;
        Some(format!("examples/faulty-server/{name}.rs:{}", index + 1))
    };
    let sources = [
        ("awaits", include_str!("../../examples/faulty-server/awaits.rs")),
        ("faults", include_str!("../../examples/faulty-server/faults.rs")),
        ("grpc", include_str!("../../examples/faulty-server/grpc.rs")),
        ("incidents", include_str!("../../examples/faulty-server/incidents.rs")),
    ];
    sources.into_iter().find_map(find).expect("a marked line")
}

/// Lets the load run, and checks that nothing but a lack of CPU was found, which may be true.
/// A probe whose sampler has stopped finds nothing either, and fails this.
#[track_caller]
fn assert_no_finding(server: &Server, seconds: f64) {
    std::thread::sleep(std::time::Duration::from_secs_f64(seconds));
    assert!(server.metric("starvelab_workers").is_some(), "{:?}", server.diagnosis().limits);
    let mut findings = server.all_findings();
    findings.retain(|found| !matches!(found.kind, Kind::CpuSaturated | Kind::CpuThrottled));
    let findings: Vec<_> = findings.iter().map(|found| (&found.summary, &found.evidence)).collect();
    assert!(findings.is_empty(), "{findings:#?}");
}
