//! Finding a process, and what is said of one that cannot be judged.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::support::diagnose;
use crate::support::{Process, finish};

#[test]
fn a_name_must_fit_one_process_and_a_program_without_tokio_gets_its_threads() {
    let name = format!("sleeper-{}", uuid::Uuid::new_v4());
    let start = || {
        let mut shell = Command::new("sh");
        Process::spawn(
            shell.arg0(&name).args(["-c", "read line"]).stdin(std::process::Stdio::piped()),
        )
    };
    let first = start();
    let said = finish(diagnose(&name).arg("--for=300ms")).exited_with(2).stdout;
    for expected in
        [&format!("Process {}", first.id()), "could not be judged", "sleeping", "gdb -p"]
    {
        assert!(said.contains(expected), "{expected}: {said}");
    }

    let second = start();
    let error = finish(&mut diagnose(&name)).exited_with(2).stderr;
    for process in [first, second] {
        assert!(error.contains(&format!("{}  {name}", process.id())), "{error}");
    }
}

#[test]
fn with_json_the_limits_say_why_there_is_no_diagnosis() {
    let beyond_any_id = i32::MAX;
    let diagnosis = finish(diagnose(beyond_any_id).arg("--json")).exited_with(2).json();
    assert!(diagnosis["limits"][0].as_str().unwrap().starts_with("there is no process"));
}
