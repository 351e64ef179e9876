//! Hard use gets a clear answer, and the lab serves again afterwards.

use std::process::{Command, Stdio};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Lab, Workspace, eventually, finish, machine, starvelab, starvelab_after};

/// The status line of the reply to these bytes.
async fn answer_to(lab: &Lab, request: &str) -> String {
    let mut stream = TcpStream::connect(lab.addresses.server).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).await.unwrap();
    String::from_utf8_lossy(&status).into()
}

async fn assert_serves(lab: &Lab) {
    assert_eq!(lab.get(lab.url("/orders/spawn-blocking/1?latency=1ms")).await.status(), 200);
    assert_eq!(lab.get(lab.control("/metrics")).await.status(), 200);
}

#[tokio::test]
async fn slow_and_oversized_requests_are_answered() {
    let lab = Lab::start(&[]);
    let post = "POST /reports/polling HTTP/1.1\r\nhost: lab\r\ncontent-length: 1000000\r\n\r\n";
    let requests = [
        "GET /healthz HTTP/1.1\r\nhost: l".to_owned(),
        format!("{post}{{"),
        format!("GET /healthz HTTP/1.1\r\nbig: {}", "x".repeat(66_000)),
        format!("GET /healthz HTTP/1.1\r\nbig: {}\r\n\r\n", "x".repeat(100_000)),
        format!("GET /healthz HTTP/1.1\r\nbig: {}\r\n\r\n", "x".repeat(65_000)),
        format!("{post}{}", " ".repeat(66_000)),
        "\x16\x03\x01 not HTTP\r\n\r\n".to_owned(),
    ];
    let answers =
        futures_util::future::join_all(requests.iter().map(|request| answer_to(&lab, request)));
    assert_eq!(
        answers.await,
        [408, 408, 431, 431, 200, 413, 400].map(|status| format!("HTTP/1.1 {status}"))
    );
    assert_serves(&lab).await;
}

#[tokio::test]
async fn out_of_descriptors_it_says_so_and_recovers() {
    let workspace = Workspace::new();
    let log = workspace.write("log", "");
    let mut serve = starvelab_after("ulimit -n 100");
    let lab = Lab::start_with(serve.arg("serve").stderr(std::fs::File::create(&log).unwrap()));

    let mut hogs = Vec::new();
    for _ in 0..120 {
        hogs.push(TcpStream::connect(lab.addresses.server).await.unwrap());
    }
    let said_so = async || {
        std::fs::read_to_string(&log).unwrap().contains("Too many open files").then_some(())
    };
    eventually("the log names the cause", said_so).await;
    drop(hogs);
    assert_serves(&lab).await;
}

#[test]
fn the_tests_raise_their_own_limit_on_descriptors() {
    let holds_120_sockets = "robustness::out_of_descriptors_it_says_so_and_recovers";
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"ulimit -S -n 64 && exec "$0" "$1""#])
        .arg(std::env::current_exe().unwrap());
    assert!(finish(shell.arg(holds_120_sockets)).exited_with(0).stdout.contains("1 passed"));
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn out_of_threads_it_refuses_and_recovers() {
    let _alone = machine().await;
    // A limit on threads does not bind root, but one on room for their stacks does.
    let mut serve = starvelab_after("ulimit -v 16000000");
    let lab = Lab::start_with(
        serve.arg("serve").env("RUST_MIN_STACK", "400000000").env("MALLOC_ARENA_MAX", "1"),
    );

    let hold_a_thread = || lab.client.get(lab.url("/orders/dedicated-thread/1?latency=60s")).send();
    let mut requests: tokio::task::JoinSet<_> = (0..60).map(|_| hold_a_thread()).collect();
    let refusal = requests.join_next().await.unwrap().unwrap().unwrap();
    assert_eq!(refusal.status(), 503);
    assert!(refusal.text().await.unwrap().contains("cannot start a thread"));

    lab.client.post(lab.control("/reset")).send().await.unwrap();
    assert_serves(&lab).await;
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = finish(starvelab().arg("list").stdout(Stdio::from(writer))).exited_with(0);
    assert_eq!(run.stderr, "");
}

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn generated_requests_get_no_unexpected_5xx_and_cause_no_panic() {
    let _alone = machine().await;
    let workspace = Workspace::new();
    let log = workspace.write("log", "");
    let mut serve = starvelab();
    let lab = Lab::start_with(
        serve
            .args(["serve", "--max-hold", "200ms", "--workers", "16"])
            .stderr(std::fs::File::create(&log).unwrap()),
    );
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/schemathesis.toml");

    let run = |url: String, filter: &[&str]| {
        let mut schemathesis = Command::new("schemathesis");
        schemathesis.args(["--config-file", config, "run", &lab.control("/openapi.json")]);
        finish(schemathesis.args(["--url", &url]).args(filter).current_dir(workspace.path()))
            .exited_with(0)
            .stdout
    };
    let said = run(lab.url(""), &["--exclude-tag", "control", "--exclude-tag", "live page"]);
    assert!(!said.contains("Unresolvable"), "{said}");
    // That stream never ends.
    run(
        lab.control(""),
        &["--include-tag-regex", "control|live page", "--exclude-path", "/live/events"],
    );
    assert!(!std::fs::read_to_string(log).unwrap().contains("panicked"));
    lab.client.post(lab.control("/reset")).send().await.unwrap();
    assert_serves(&lab).await;
}
