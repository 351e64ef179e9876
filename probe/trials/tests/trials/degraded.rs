//! Without lines, symbols, permission or `/proc`, the probe says so, and still names kind and
//! route.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use starvelab_probe::Kind::{BlockingPoolFull, WorkerBlocked, WorkerBusy};
use starvelab_probe_trials::Server;

use crate::assert_no_finding;

fn names_kind_and_route(switch: &str, alter: impl Fn(&Path), remedy: &str) {
    for (path, route, kind) in [
        ("/sleep/60000", "/sleep/{ms}", WorkerBlocked),
        ("/compute/60000", "/compute/{ms}", WorkerBusy),
        ("/offload/60000", "/offload/{ms}", BlockingPoolFull),
    ] {
        let mut server = Server::start(&[switch, "small-pool"], &alter);
        server.load(if kind == BlockingPoolFull { 8 } else { 1 }, path);
        let finding = server.finding(|found| found.kind == kind);
        assert_eq!((finding.route.as_deref(), finding.line), (Some(route), None));
        assert!(server.diagnosis().limits.concat().contains(remedy));
        assert!(server.log().contains(remedy));
    }

    let mut server = Server::start(&[switch], &alter);
    server.load(8, "/offload/200");
    server.load(8, "/in-place/200");
    server.load(2, "/healthz");
    assert_no_finding(&server, 1.5);
}

fn strip(flag: &str) -> impl Fn(&Path) {
    move |program| assert!(Command::new("strip").arg(flag).arg(program).status().unwrap().success())
}

#[test]
fn without_line_tables() {
    names_kind_and_route("", strip("--strip-debug"), "line-tables-only");
}

#[test]
fn without_symbols() {
    names_kind_and_route("", strip("--strip-all"), "stripped");
}

/// The kernel guards a program that its user may not read just as it does one that called `setuid`.
#[test]
fn without_access_to_its_own_memory() {
    let hide =
        |program: &Path| fs::set_permissions(program, Permissions::from_mode(0o111)).unwrap();
    names_kind_and_route("", hide, "setuid");
}

#[test]
fn without_proc() {
    names_kind_and_route("portable", |_| {}, "Thread states cannot be read");
}
