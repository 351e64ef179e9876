//! What only looks like starvation gets its own finding, and correct code gets none.

use std::time::Duration;

use starvelab_probe::Kind::{CpuSaturated, RequestsStuck};

use crate::{assert_no_finding, start};

#[test]
fn stuck_requests_are_found_whether_clients_wait_or_give_up() {
    let mut server = start(&[]);
    let _request = server.send("/futurelock");
    server.load_with_timeout(8, "/await/60000", Duration::from_millis(300));
    server.load(8, "/two-connections");
    for route in ["/futurelock", "/await/{ms}", "/two-connections"] {
        server
            .finding(|found| found.kind == RequestsStuck && found.route.as_deref() == Some(route));
    }
    assert!(!server.all_findings().iter().any(|found| found.kind.is_starvation()));
}

#[test]
fn stuck_requests_are_found_among_others_that_finish() {
    let mut server = start(&[]);
    server.load(2, "/await/5");
    let _stuck = [server.send("/await/60000"), server.send("/await/60000")];
    server.finding(|found| found.kind == RequestsStuck);
}

#[test]
fn too_many_short_polls_saturate_and_do_not_starve() {
    let mut server = start(&[]);
    server.load(400, "/yielding/60000");
    assert_eq!(
        server.finding(|found| found.kind == CpuSaturated).route.as_deref(),
        Some("/yielding/{ms}")
    );
    assert!(!server.all_findings().iter().any(|found| found.kind.is_starvation()));
}

#[test]
fn an_idle_service_has_no_findings_and_no_limits() {
    for switch in ["", "current-thread"] {
        let server = start(&[switch]);
        std::thread::sleep(Duration::from_millis(700));
        let mut diagnosis = server.diagnosis();
        let watched = std::mem::take(&mut diagnosis.watched).concat();
        assert!(watched.contains(if switch.is_empty() { "4 workers" } else { "1 worker" }));
        assert_eq!(diagnosis, Default::default());
    }
}

#[test]
fn without_the_layer_it_says_that_waiting_requests_are_not_seen() {
    let limits = start(&["no-layer"]).diagnosis().limits.concat();
    assert!(limits.contains("layer is not in use"), "{limits}");
}

#[test]
fn waiting_correctly_is_no_finding() {
    let mut server = start(&["only-this-runtime"]);
    let paths = ["/long-poll", "/offload/60000", "/in-place/60000", "/other-runtime/1000"];
    let _open = paths.map(|path| server.send(path));
    server.load(4, "/await/200");
    server.load(4, "/async-lock/20");
    server.load(4, "/one-connection");
    assert_no_finding(&server, 3.0);
    assert_eq!(server.metric("starvelab_workers"), Some(4.0));
}

#[test]
fn heavy_offloading_is_no_finding() {
    for switch in ["", "signals", "no-layer"] {
        let mut server = start(&[switch]);
        server.load(100, "/offload/200");
        server.load(16, "/in-place/15");
        server.load(4, "/in-place/300");
        server.load(4, "/offload-compute/500");
        server.load(2, "/in-place-compute/700");
        assert_no_finding(&server, 2.5);
    }
}

#[test]
fn a_computation_in_place_is_not_blamed_for_another_workers_stale_metrics() {
    let mut server = start(&[]);
    server.get("/background-yielding/12");
    server.load(1, "/in-place-compute/400");
    assert_no_finding(&server, 3.0);
}

#[test]
fn a_busy_service_on_a_crowded_machine_is_no_finding() {
    for switch in ["", "no-layer", "current-thread"] {
        let mut server = start(&[switch]);
        server.load(8, "/short-lock");
        server.load(4, "/compute/3");
        server.load(2, "/yielding/500");
        server.load(8, "/offload-compute/500");
        assert_no_finding(&server, 2.0);
    }
}

#[test]
fn a_background_computation_that_yields_is_no_finding() {
    let server = start(&[]);
    server.get("/background-yielding/12");
    assert_no_finding(&server, 2.0);
}
