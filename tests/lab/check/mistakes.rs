//! What `starvelab check` cannot judge is an error that names its cause, and never a verdict.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

use super::check;
use crate::support::{Lab, Process, Workspace, machine};

/// Gives `reply` to each request for /work, and an empty 200 to any other.
fn server_that_replies(reply: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{}/work", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = connection.read(&mut request).unwrap_or(0);
            let is_work = String::from_utf8_lossy(&request[..length]).contains(" /work");
            connection.write_all(if is_work { reply } else { b"HTTP/1.0 200 OK\r\n\r\n" }).ok();
        }
    });
    url
}

#[test]
fn a_mistake_in_the_command_is_named() {
    let lab = Lab::start(&[]);
    for (path, flags, cause) in [
        ("/nothing", "", "404 Not Found"),
        ("/healthz", "", "another route"),
        ("/orders/async/1", "-X DELETE --yes", "405 Method Not Allowed"),
        ("/orders/async/1", "--pid 2000000000", "no process 2000000000"),
        ("/orders/async/1", "-H Bearer", "'Name: value'"),
        ("/orders/async/1", "--must-hold 0", "requests a second"),
    ] {
        let run = check(&lab.url(path), flags).exited_with(2);
        assert!(run.stderr.contains(cause) && run.stdout.is_empty(), "{}", run.stderr);
    }
}

#[test]
fn each_kind_of_unusable_reply_has_its_own_message() {
    let refuses = b"HTTP/1.0 415 No\r\n\r\n";
    for (reply, flags, cause) in [
        (&b"\0\0\0\x04\0\0\0\0\0"[..], "", "speaks only HTTP/2"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhi", "", "body is cut short"),
        (b"", "", "closed the connection without an answer"),
        (refuses, "--yes -d {}", "looks like JSON"),
        (refuses, "--yes -d a=1", "415 Unsupported Media Type\n"),
    ] {
        let run = check(&server_that_replies(reply), flags).exited_with(2);
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn the_pid_or_the_probe_of_another_server_is_refused() {
    let _machine = machine().await;
    let (lab, other) = (Lab::start(&[]), Lab::start(&[]));
    for (flag, value) in [("--pid", other.pid().to_string()), ("--probe", other.control(""))] {
        let run = check(&lab.url("/orders/blocking/1"), &format!("{flag} {value}")).exited_with(2);
        assert!(run.stderr.contains(flag) && run.stdout.is_empty(), "{}", run.stderr);
    }
}

#[test]
fn a_method_that_may_change_data_sends_nothing_without_yes() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let run = check(&format!("{}/orders", server.local_addr().unwrap()), "-d a=1").exited_with(2);
    assert!(run.stderr.contains("Pass --yes to send at most"), "{}", run.stderr);
    assert!(server.accept().is_err());
}

#[tokio::test]
async fn ctrl_c_or_a_dead_server_leaves_a_report_of_the_finished_steps() {
    let _machine = machine().await;
    for kills_the_server in [false, true] {
        let (mut lab, workspace) = (Lab::start(&[]), Workspace::new());
        let mut command =
            workspace.starvelab(["check", &lab.url("/orders/async/1"), "--bystander", "/healthz"]);
        let (progress, stderr) = std::io::pipe().unwrap();
        let mut run =
            Process::spawn(command.args(["--out", "out"]).stdout(Stdio::null()).stderr(stderr));
        let mut lines = BufReader::new(progress).lines().map_while(Result::ok);
        assert!(lines.any(|line| line.contains(" s  route")));
        match kills_the_server {
            true => drop(lab.end_with("KILL").await),
            false => drop(run.end_with("INT").await),
        }
        assert_eq!(run.ended().await.code(), Some(2));
        let result = workspace.read_json("out/result.json");
        assert!(
            result["stopped_by"] == "interrupted" && result["variants"][0].is_object(),
            "{result}"
        );
    }
}
