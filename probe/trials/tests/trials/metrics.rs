//! The metrics and the listener.

use std::io::Write;
use std::process::{Command, Stdio};

use starvelab_probe::{Error, Kind, Monitor, Probe};
use starvelab_probe_trials::Server;

use crate::start;

#[track_caller]
fn reaches(server: &Server, series: &str, value: f64) {
    server.until(|| server.metric(series).filter(|&now| now == value));
}

#[test]
fn requests_are_counted_by_template_and_outcome() {
    let server = start(&[]);
    for path in ["/await/1", "/await/2", "/await/x", "/error", "/panic", "/no/such/path"] {
        server.get(path);
    }
    let abandoned = server.send("/await/60000");
    reaches(&server, r#"starvelab_http_requests_in_flight{route="/await/{ms}"}"#, 1.0);
    drop(abandoned);
    for (outcome, route, count) in [
        ("ok", "/await/{ms}", 2.0),
        ("client_error", "/await/{ms}", 1.0),
        ("cancelled", "/await/{ms}", 1.0),
        ("server_error", "/await/{ms}", 0.0),
        ("server_error", "/error", 1.0),
        ("server_error", "/panic", 1.0),
        ("client_error", "unmatched", 1.0),
    ] {
        reaches(
            &server,
            &format!(r#"starvelab_http_requests_total{{outcome="{outcome}",route="{route}"}}"#),
            count,
        );
    }
    reaches(&server, r#"starvelab_http_requests_in_flight{route="/await/{ms}"}"#, 0.0);
    reaches(&server, r#"starvelab_http_request_duration_seconds_count{route="/await/{ms}"}"#, 4.0);
    assert!(server.metric("tokio_task_polls_total") > Some(0.0));
}

#[test]
fn durations_hold_under_a_load_that_is_mostly_timed_by_the_tick() {
    let server = start(&["current-thread"]);
    let _hold = server.send("/sleep/300");
    let _burst: Vec<_> = (0..300).map(|_| server.send("/await/300")).collect();
    let series = |suffix, labels| {
        format!(
            r#"starvelab_http_request_duration_seconds_{suffix}{{route="/await/{{ms}}"{labels}}}"#
        )
    };
    reaches(&server, &series("count", ""), 300.0);
    assert_eq!(server.metric(&series("bucket", r#",le="0.25""#)), Some(0.0));
    assert!(server.metric(&series("sum", "")) > Some(85.0));
}

#[test]
fn a_full_hang_shows_in_the_metrics() {
    let server = start(&["current-thread"]);
    let _hang = server.send("/deadlock");
    reaches(&server, "starvelab_workers_blocked", 1.0);
    let _queued: Vec<_> = (0..25).map(|_| server.send("/healthz")).collect();
    reaches(&server, "starvelab_accept_queue_length", 25.0);
    reaches(&server, r#"starvelab_findings{kind="worker-blocked"}"#, 1.0);
    assert_eq!(server.metric("starvelab_workers"), Some(1.0));
    assert!(server.metric("process_cpu_seconds_total") > Some(0.0));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let server = start(&[]);
    let _hang = server.send("/deadlock");
    server.finding(|found| found.kind == Kind::WorkerBlocked);
    let mut promtool =
        Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool.stdin.take().unwrap().write_all(server.ask_probe("/metrics").as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success());
}

#[test]
fn a_taken_port_or_a_missing_runtime_is_a_clear_error() {
    let server = start(&[]);
    assert!(matches!(Probe::start("127.0.0.1:0"), Err(Error::NoRuntime)));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let _inside = runtime.enter();
    let message = Probe::start(server.probe.to_string()).unwrap_err().to_string();
    assert!(
        message.starts_with(&format!("the probe cannot listen on {}: ", server.probe)),
        "{message}"
    );
}

#[test]
fn the_port_is_free_once_the_runtime_has_gone() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let probe = Monitor::builder(runtime.handle().clone()).serve("127.0.0.1:0").unwrap();
    let is_open = || std::net::TcpStream::connect(probe.local_addr()).is_ok();
    assert!(is_open());
    drop(runtime);
    start(&[]).until(|| (!is_open()).then_some(()));
}

#[test]
fn a_metric_that_the_registry_has_is_not_doubled() {
    let registry = prometheus::Registry::new();
    let theirs = prometheus::Counter::new("process_cpu_seconds_total", "Their own.").unwrap();
    registry.register(Box::new(theirs)).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let monitor = Monitor::builder(runtime.handle().clone()).registry(&registry).start().unwrap();
    for name in ["process_cpu_seconds_total", "starvelab_cpu_seconds_total"] {
        assert_eq!(monitor.metrics_text().matches(&format!("\n{name} ")).count(), 1);
    }
}

#[test]
fn a_sampler_that_has_panicked_says_so() {
    let clock = start(&[]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let monitor = Monitor::builder(runtime.handle().clone()).point_at(|_| panic!("on purpose"));
    let monitor = monitor.start().unwrap();
    let (_hold, held) = std::sync::mpsc::channel::<()>();
    runtime.spawn(async move { held.recv() });
    clock.until(|| monitor.diagnosis().limits.into_iter().find(|limit| limit.contains("panicked")));
    assert!(!monitor.metrics_text().contains("starvelab_workers_blocked"));
}
