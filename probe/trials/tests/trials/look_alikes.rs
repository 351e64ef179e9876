//! What only looks like starvation gets its own finding, and what is healthy gets none.

use std::time::Duration;

use starvelab_probe::Kind::{CpuSaturated, RequestsStuck};

use crate::{assert_no_alarm, start};

#[test]
fn stuck_requests_are_found_whether_clients_wait_or_give_up() {
    let mut subject = start(&[]);
    let _request = subject.send("/futurelock");
    subject.impatient_load(8, "/await/60000", Duration::from_millis(300));
    subject.load(8, "/two-connections");
    for route in ["/futurelock", "/await/{ms}", "/two-connections"] {
        subject
            .finding(|found| found.kind == RequestsStuck && found.route.as_deref() == Some(route));
    }
    assert!(!subject.all_findings().iter().any(|found| found.kind.is_starvation()));
}

#[test]
fn stuck_requests_are_found_among_others_that_finish() {
    let mut subject = start(&[]);
    subject.load(2, "/await/5");
    let _stuck = [subject.send("/await/60000"), subject.send("/await/60000")];
    subject.finding(|found| found.kind == RequestsStuck);
}

#[test]
fn too_many_short_polls_saturate_and_do_not_starve() {
    let mut subject = start(&[]);
    subject.load(400, "/yielding/60000");
    assert_eq!(
        subject.finding(|found| found.kind == CpuSaturated).route.as_deref(),
        Some("/yielding/{ms}")
    );
    assert!(!subject.all_findings().iter().any(|found| found.kind.is_starvation()));
}

#[test]
fn an_idle_service_has_no_findings_and_no_limits() {
    for switch in ["", "current-thread"] {
        let subject = start(&[switch]);
        std::thread::sleep(Duration::from_millis(700));
        assert_eq!(subject.diagnosis(), Default::default());
    }
}

#[test]
fn waiting_correctly_raises_no_alarm() {
    let mut subject = start(&[]);
    let paths = ["/long-poll", "/offload/60000", "/in-place/60000", "/other-runtime/1000"];
    let _open = paths.map(|path| subject.send(path));
    subject.load(4, "/await/200");
    subject.load(4, "/async-lock/20");
    subject.load(4, "/one-connection");
    assert_no_alarm(&subject, 3.0);
}

#[test]
fn heavy_offloading_raises_no_alarm() {
    for switch in ["", "signals", "no-layer"] {
        let mut subject = start(&[switch]);
        subject.load(100, "/offload/200");
        subject.load(16, "/in-place/15");
        subject.load(4, "/in-place/300");
        subject.load(4, "/offload-compute/500");
        subject.load(2, "/in-place-compute/700");
        assert_no_alarm(&subject, 2.5);
    }
}

#[test]
fn a_computation_in_place_is_not_blamed_for_another_workers_silence() {
    let mut subject = start(&[]);
    subject.get("/background-yielding/12");
    subject.load(1, "/in-place-compute/400");
    assert_no_alarm(&subject, 3.0);
}

#[test]
fn a_busy_service_on_a_crowded_machine_raises_no_alarm() {
    for switch in ["", "no-layer", "current-thread"] {
        let mut subject = start(&[switch]);
        subject.load(8, "/short-lock");
        subject.load(4, "/compute/3");
        subject.load(2, "/yielding/500");
        subject.load(8, "/offload-compute/500");
        assert_no_alarm(&subject, 2.0);
    }
}

#[test]
fn a_background_computation_that_yields_raises_no_alarm() {
    let subject = start(&[]);
    subject.get("/background-yielding/12");
    assert_no_alarm(&subject, 2.0);
}
