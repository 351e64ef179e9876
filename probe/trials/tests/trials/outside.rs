//! The same server without its probe, watched from this process.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use starvelab_inspect::Kind::{WorkerBlocked, WorkerBusy};
use starvelab_inspect::{AttachError, Detail, Finding, Inspector, Options, Runtime, Wait};
use starvelab_probe_trials::Server;

use crate::{location_of, start};

fn attach(server: &Server) -> Inspector {
    Inspector::attach(server.child.id(), Options::default()).unwrap()
}

/// Samples until there is a finding that is `wanted`, for at most `seconds`.
fn watch(
    inspector: &mut Inspector,
    seconds: u64,
    wanted: impl Fn(&Finding) -> bool,
) -> Option<Finding> {
    inspector.sample().unwrap();
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(seconds) {
        std::thread::sleep(inspector.pause());
        inspector.sample().unwrap();
        if let Some(found) = inspector.diagnosis().findings.into_iter().find(&wanted) {
            return Some(found);
        }
    }
    None
}

#[track_caller]
fn blocked_at(inspector: &mut Inspector, marker: &str) -> Finding {
    let location = Some(location_of(marker));
    let found =
        watch(inspector, 20, |found| found.kind == WorkerBlocked && found.location() == location);
    found
        .unwrap_or_else(|| panic!("{marker}: {:#?}", (inspector.diagnosis(), inspector.overview())))
}

fn objcopy(arguments: &[&str], program: &Path) {
    let mut command = Command::new("objcopy");
    command.current_dir(program.parent().unwrap()).args(arguments);
    assert!(command.status().unwrap().success());
}

#[test]
fn each_kind_of_wait_is_named_with_its_line() {
    for (switch, path, marker, wait, workers) in [
        ("", "/socket/60000", "socket", Wait::Socket, "1 of 4"),
        ("", "/deep/60000", "deep", Wait::Sleep, "1 of 4"),
        ("", "/deadlock", "deadlock", Wait::Lock, "1 of 4"),
        ("", "/lifo", "lifo", Wait::Channel, "1 of 4"),
        ("", "/other-runtime/60000", "other-runtime", Wait::Sleep, "1 of 2"),
        ("current-thread", "/block-on", "block-on", Wait::BlockOn, "1 of 1"),
    ] {
        let server = start(&["no-probe", switch]);
        let _request = server.send(path);
        let mut inspector = attach(&server);
        let finding = blocked_at(&mut inspector, marker);
        assert_eq!(finding.waits_on, Some(wait));
        assert!(finding.summary.contains(workers), "{}", finding.summary);
        assert!(matches!(inspector.coverage().runtime, Runtime::Tokio { version: Some(_) }));
    }
}

#[test]
fn a_main_task_that_should_be_accepting_is_blocked() {
    let mut server = start(&["no-probe", "accept-in-main"]);
    server.load(2, "/healthz");
    assert!(blocked_at(&mut attach(&server), "main").summary.contains("main task"));
}

#[test]
fn short_blocks_add_up_with_the_waiters_apart_from_the_holder() {
    let mut server = start(&["no-probe"]);
    server.load(8, "/convoy/10");
    let mut inspector = attach(&server);
    assert_eq!(blocked_at(&mut inspector, "holder").waits_on, Some(Wait::Sleep));
    assert_eq!(blocked_at(&mut inspector, "waiter").waits_on, Some(Wait::Lock));
}

#[test]
fn offloaded_work_is_listed_and_is_no_finding() {
    let mut server = start(&["no-probe"]);
    server.load(20, "/offload/60000");
    server.load(6, "/in-place/60000");
    server.load(2, "/in-place/15");
    server.load(1, "/offload-compute/700");
    server.load(1, "/in-place-compute/700");
    let mut inspector = attach(&server);
    assert_eq!(watch(&mut inspector, 3, |found| found.kind.is_starvation()), None);
    assert!(inspector.coverage().can_judge());
    let commonest = inspector.overview().pool_lines.remove(0);
    assert_eq!(commonest.frame.unwrap().location(), Some(location_of("offload")));
    assert_eq!(commonest.threads, 20);
}

#[test]
fn without_line_tables_the_function_is_named() {
    let server = Server::start(&["no-probe"], |program| objcopy(&["-g", "server"], program));
    let _requests = [server.send("/sleep/60000"), server.send("/in-place/60000")];
    let mut inspector = attach(&server);
    let finding = watch(&mut inspector, 20, |_| true).unwrap();
    assert!(finding.summary.contains("faults::sleeps"), "{}", finding.summary);
    assert_eq!((finding.line, inspector.coverage().detail), (None, Detail::Functions));
}

#[test]
fn a_stripped_program_has_lines_only_with_its_own_debug_file() {
    let mut folder = None;
    let server = Server::start(&["no-probe"], |program| {
        objcopy(&["--only-keep-debug", "server", "moved"], program);
        objcopy(&["--strip-all", "--add-gnu-debuglink=moved", "server"], program);
        folder = program.parent().map(Path::to_owned);
    });
    let (folder, _request) = (folder.unwrap(), server.send("/sleep/60000"));
    blocked_at(&mut attach(&server), "sleep");

    fs::rename(folder.join("moved"), folder.join("elsewhere")).unwrap();
    let mut stripped = attach(&server);
    assert_eq!(watch(&mut stripped, 1, |_| true), None);
    assert_eq!(
        (stripped.coverage().detail, stripped.coverage().can_judge()),
        (Detail::Stripped, false)
    );

    let with = |file| {
        Inspector::attach(
            server.child.id(),
            Options { debug_file: Some(file), ..Options::default() },
        )
    };
    let mut given = with(folder.join("elsewhere")).unwrap();
    blocked_at(&mut given, "sleep");
    assert!(matches!(with(std::env::current_exe().unwrap()), Err(AttachError::DebugFile { .. })));

    // As `cp` does first. The next stack would be looked up beyond the file's end.
    fs::write(folder.join("elsewhere"), "").unwrap();
    let _new_stack = server.send("/condvar/60000");
    let condvar = Some(location_of("condvar"));
    assert_eq!(watch(&mut given, 2, |found| found.location() == condvar), None);
}

#[test]
fn a_replaced_program_is_read_until_it_exits() {
    let mut server = start(&["no-probe"]);
    let _request = server.send("/sleep/60000");
    let program = fs::read_link(format!("/proc/{}/exe", server.child.id())).unwrap();
    fs::remove_file(&program).unwrap();
    fs::write(&program, "the next version").unwrap();
    let mut inspector = attach(&server);
    blocked_at(&mut inspector, "sleep");
    assert!(inspector.coverage().program_replaced);

    server.child.kill().unwrap();
    server.child.wait().unwrap();
    assert!(inspector.sample().is_err());
    assert_eq!(inspector.diagnosis().findings.len(), 1);
}

#[test]
fn a_long_poll_is_busy_with_its_line_or_without_perf_events_a_note() {
    for (switch, millis) in [("", 60_000), ("current-thread", 60_000), ("", 60)] {
        let mut server = start(&["no-probe", switch]);
        server.load(1, &format!("/compute/{millis}"));
        let mut inspector = attach(&server);
        let early = watch(&mut inspector, 1, |found| found.kind == WorkerBusy);
        if inspector.coverage().busy_lines {
            let finding = early.or_else(|| watch(&mut inspector, 20, |it| it.kind == WorkerBusy));
            assert!(finding.unwrap().file.unwrap().ends_with("faulty-server/main.rs"));
        } else if millis > 60 {
            assert_eq!(watch(&mut inspector, 5, |found| found.kind.is_starvation()), None);
            assert_eq!(inspector.diagnosis().notes[0].kind, "long-computation");
        }
    }
}

#[test]
fn short_polls_that_fill_the_workers_are_no_finding() {
    let mut server = start(&["no-probe"]);
    server.load(8, "/compute/3");
    server.load(2, "/short-lock");
    server.load(8, "/yielding/500");
    assert_eq!(watch(&mut attach(&server), 3, |found| found.kind.is_starvation()), None);
}
