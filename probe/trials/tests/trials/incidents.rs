//! Faults after public bug reports, each beside code that looks like it.

use std::time::Duration;

use starvelab_probe::Kind::{BlockingPoolFull, WorkerBlocked};
use starvelab_probe::Wait;
use starvelab_probe_trials::Server;

use crate::{assert_no_finding, found_at, location_of, start};

#[track_caller]
fn note(server: &Server, kind: &str, words: &str) {
    server.until(|| {
        let mut notes = server.diagnosis().notes.into_iter();
        notes.find(|note| note.kind == kind && note.summary.contains(words))
    });
}

#[test]
fn a_runtime_on_each_thread_is_watched_from_main() {
    let mut server = start(&["current-thread", "runtime-per-thread", "no-layer"]);
    server.load(2, "/await/5");
    server.until(|| server.metric("starvelab_workers").filter(|&workers| workers == 2.0));
    assert_no_finding(&server, 0.5);

    server.load(4, "/convoy/300");
    for marker in ["holder", "waiter"] {
        let finding = found_at(&server, WorkerBlocked, marker);
        assert!(finding.summary.starts_with("1 of 2 workers"), "{}", finding.summary);
    }
}

#[test]
fn a_runtime_that_starts_later_is_watched_and_counted_alone() {
    let server = start(&[]);
    let _request = server.send("/other-runtime/60000");
    found_at(&server, WorkerBlocked, "other-runtime");
    server.finding(|found| found.summary.starts_with("1 of 2 workers"));
}

#[test]
fn the_calls_that_hold_the_pool_are_named_and_not_the_route_behind_them() {
    for path in ["/lookup", "/library-call"] {
        let mut server = start(&["small-pool"]);
        server.load(4, path);
        server.finding(|found| found.kind == BlockingPoolFull && found.waits_on.is_some());
        server.load(20, "/offload-file");
        let finding =
            server.finding(|found| found.evidence.concat().contains("20 to /offload-file"));
        if path == "/lookup" {
            assert_eq!(finding.location(), Some(location_of("lookup")));
            assert_eq!(finding.route.as_deref(), Some(path));
        } else {
            assert_eq!((finding.route, finding.waits_on), (None, Some(Wait::Pipe)));
            assert!(finding.summary.contains(", in "), "{}", finding.summary);
        }
    }
}

#[test]
fn a_spin_that_yields_is_a_note_with_its_line() {
    let server = start(&["signals"]);
    server.get("/spin");
    note(&server, "busy-outside-requests", &location_of("spin"));
    note(&server, "busy-outside-requests", "no request in progress");
    assert_no_finding(&server, 0.0);
    drop(server);

    let server = start(&["no-layer"]);
    server.get("/spin");
    note(&server, "busy-outside-requests", "never waits, though");
}

#[test]
fn leaked_tasks_are_a_note() {
    let mut server = start(&[]);
    server.load(2, "/leak");
    note(&server, "tasks-growing", "keep growing");
    assert_no_finding(&server, 0.0);
}

#[test]
fn requests_that_yield_and_tasks_that_are_aborted_are_no_note() {
    let mut server = start(&[]);
    server.load(2, "/timeout-aborts");
    server.load(1, "/yielding/500");
    server.load(1, "/offload-file");
    assert_no_finding(&server, 6.0);
    assert_eq!(server.diagnosis().notes, []);
}

/// The margin is for a crowded machine. `bench/probe` measures the error.
#[test]
fn blocks_of_a_millisecond_are_counted_at_about_their_real_time() {
    let mut server = start(&[]);
    server.load(8, "/short-sleep/1000");
    let ratio = server.blocked_time_over_truth(Duration::from_secs(3));
    assert!((0.5..2.0).contains(&ratio), "{ratio}");
}
