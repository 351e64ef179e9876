//! Each kind of starvation gets its finding, at its line.

use std::time::Duration;

use starvelab_probe::Kind::{BlockingPoolFull, WorkerBlocked, WorkerBusy};
use starvelab_probe::Wait;

use crate::{found_at, start};

#[test]
fn each_kind_of_wait_is_named_with_its_line_and_route() {
    for (path, route, marker, wait) in [
        ("/sleep/60000", "/sleep/{ms}", "sleep", Wait::Sleep),
        ("/socket/60000", "/socket/{ms}", "socket", Wait::Socket),
        ("/condvar/60000", "/condvar/{ms}", "condvar", Wait::Thread),
        ("/block-on", "/block-on", "block-on", Wait::BlockOn),
        ("/deadlock", "/deadlock", "deadlock", Wait::Lock),
        ("/child", "/child", "child", Wait::Process),
        ("/file-lock", "/file-lock", "file-lock", Wait::File),
        ("/own-pool/60000", "/own-pool/{ms}", "own-pool", Wait::Sleep),
    ] {
        let server = start(&[]);
        let _request = server.send(path);
        let finding = found_at(&server, WorkerBlocked, marker);
        assert_eq!((finding.route.as_deref(), finding.waits_on), (Some(route), Some(wait)));
        assert_eq!(finding.threads, 1);
        assert!(finding.summary.contains(route) && finding.summary.contains("faults.rs:"));
    }
}

#[test]
fn a_task_stranded_in_the_lifo_slot() {
    let server = start(&[]);
    let _request = server.send("/lifo");
    assert_eq!(found_at(&server, WorkerBlocked, "lifo").waits_on, Some(Wait::Channel));
}

#[test]
fn a_background_task_that_stops_all_io_is_reported_and_not_cured() {
    let server = start(&[]);
    server.get("/background/60000");
    let finding = found_at(&server, WorkerBlocked, "background");
    assert_eq!(finding.route, None);
    assert!(
        finding.evidence.iter().any(|line| line.starts_with("Nobody drives I/O")),
        "{finding:#?}"
    );

    let _bystander = server.send("/healthz");
    std::thread::sleep(Duration::from_millis(700));
    assert_eq!(server.metric("starvelab_accept_queue_length"), Some(1.0));
}

#[test]
fn a_convoys_waiters_are_told_from_its_sleeper() {
    let mut server = start(&[]);
    server.load(8, "/convoy/100");
    assert_eq!(found_at(&server, WorkerBlocked, "holder").waits_on, Some(Wait::Sleep));
    assert_eq!(found_at(&server, WorkerBlocked, "waiter").waits_on, Some(Wait::Lock));
}

#[test]
fn short_blocks_add_up_and_are_ranked_by_time_lost() {
    let mut server = start(&[]);
    server.load(12, "/sleep/15");
    server.load(4, "/other-sleep/10");
    found_at(&server, WorkerBlocked, "sleep");
    server.finding(|found| {
        found.duration_ms > 1500 && found.route.as_deref() == Some("/other-sleep/{ms}")
    });
    assert_eq!(server.diagnosis().findings[0].route.as_deref(), Some("/sleep/{ms}"));
}

#[test]
fn short_blocks_on_many_routes_are_one_finding() {
    let mut server = start(&[]);
    (0..60).for_each(|route| server.load(1, &format!("/many/{route}/10")));
    let finding = server.finding(|found| found.route.is_none() && found.time_lost_ms > 10_000);
    assert_eq!((finding.kind, finding.waits_on), (WorkerBlocked, Some(Wait::Sleep)));
    assert_eq!(finding.line, found_at(&server, WorkerBlocked, "sleep").line);
}

#[test]
fn a_lock_that_all_requests_queue_for() {
    let mut server = start(&[]);
    server.load(300, "/hot-lock/1");
    assert_eq!(found_at(&server, WorkerBlocked, "hot-lock").waits_on, Some(Wait::Lock));
}

#[test]
fn a_current_thread_runtime_and_a_service_without_the_layer() {
    for (switch, route) in [("current-thread", Some("/sleep/{ms}")), ("no-layer", None)] {
        let server = start(&[switch]);
        let _request = server.send("/sleep/60000");
        assert_eq!(found_at(&server, WorkerBlocked, "sleep").route.as_deref(), route);
    }
}

#[test]
fn workers_are_still_known_after_block_in_place_has_moved_them() {
    let server = start(&[]);
    let _moved: Vec<_> = (0..16).map(|_| server.send("/in-place/60000")).collect();
    server.until(|| server.metric("process_threads").filter(|&threads| threads > 24.0));
    let _request = server.send("/sleep/60000");
    found_at(&server, WorkerBlocked, "sleep");
    assert_eq!(server.all_findings().len(), 1);
}

#[test]
fn a_slow_hash_names_its_route_and_with_signals_its_line() {
    for (switch, has_line) in [("", false), ("signals", true)] {
        let mut server = start(&[switch]);
        server.load(2, "/compute/1000");
        let finding =
            server.finding(|found| found.kind == WorkerBusy && found.line.is_some() == has_line);
        assert_eq!(finding.route.as_deref(), Some("/compute/{ms}"));
        assert_eq!(
            finding.file.is_some_and(|file| file.ends_with("faulty-server/main.rs")),
            has_line
        );
    }
}

#[test]
fn a_slow_hash_is_found_beside_a_longer_one_that_has_left_its_worker() {
    let mut server = start(&[]);
    server.load(1, "/in-place-compute/1000");
    server.load(2, "/in-place/15");
    server.load(1, "/compute/300");
    let finding = server.finding(|found| found.kind == WorkerBusy);
    assert_eq!(finding.route.as_deref(), Some("/compute/{ms}"));
}

#[test]
fn a_background_computation_is_busy() {
    for switch in ["", "current-thread"] {
        let server = start(&[switch, "signals"]);
        let _request = server.send("/background-compute/60000");
        let finding = server.finding(|found| found.kind == WorkerBusy && found.line.is_some());
        assert_eq!(finding.route, None);
    }
}

#[test]
fn a_blocking_pool_is_full_of_stuck_or_abandoned_work() {
    for (path, marker, timeout) in [
        ("/offload/60000", "offload", 20_000),
        ("/offload/300", "offload", 100),
        ("/in-place/60000", "in-place", 20_000),
    ] {
        let mut server = start(&["small-pool"]);
        server.load_with_timeout(12, path, Duration::from_millis(timeout));
        found_at(&server, BlockingPoolFull, marker);
        server.finding(|found| found.duration_ms > 2000);
        let other = server.all_findings().into_iter().find(|found| found.kind != BlockingPoolFull);
        assert_eq!(other, None, "{path}");
    }
}

#[test]
fn workers_that_block_in_place_has_left_without_a_thread_are_blocked() {
    let server = start(&["small-pool"]);
    let _requests: Vec<_> = (0..24).map(|_| server.send("/in-place/60000")).collect();
    server.until(|| server.metric("starvelab_workers_blocked").filter(|&blocked| blocked > 0.0));
    server.until(|| server.metric("starvelab_workers_running").filter(|&running| running == 0.0));
}

#[test]
fn a_timed_read_is_never_interrupted() {
    let server = start(&["signals"]);
    for _ in 0..5 {
        assert_eq!(server.get("/socket/200"), "WouldBlock");
    }
    found_at(&server, WorkerBlocked, "socket");
}

#[test]
fn a_stuck_log_pipe_is_a_finding_and_does_not_stop_the_probe() {
    let server = start(&[]);
    let _request = server.send("/log");
    let first = found_at(&server, WorkerBlocked, "log");
    assert_eq!(first.waits_on, Some(Wait::Pipe));
    server.finding(|found| found.duration_ms > first.duration_ms + 300);
}

#[test]
fn a_recurring_finding_ends_in_the_history_and_is_logged_once() {
    let server = start(&[]);
    for round in 1..=2 {
        server.get("/sleep/600");
        server.until(|| {
            Some(server.diagnosis())
                .filter(|now| now.findings.is_empty() && now.history.len() == round)
        });
    }
    let log = server.log();
    assert_eq!(log.lines().count(), 1, "{log}");
    assert!(
        log.contains("WARN") && log.contains("/sleep/{ms}") && log.contains("faults.rs:"),
        "{log}"
    );
}

#[test]
fn a_blocked_main_task_is_a_finding_only_if_it_should_be_accepting() {
    let mut server = start(&["accept-in-main"]);
    server.load(2, "/healthz");
    assert!(found_at(&server, WorkerBlocked, "main").summary.contains("main task"));
    drop(server);

    let mut server = start(&["idle-main"]);
    server.load(4, "/healthz");
    crate::assert_no_finding(&server, 1.0);
}

#[test]
fn watching_the_blocking_pool_does_not_keep_its_threads_alive() {
    let server = start(&[]);
    let threads = || server.metric("process_threads").unwrap();
    let before = threads();
    let _burst: Vec<_> = (0..40).map(|_| server.send("/offload/1000")).collect();
    server.until(|| (threads() > before + 20.0).then_some(()));
    server.until(|| (threads() <= before + 2.0).then_some(()));
}
