//! `starvelab check` against the lab, and its guards.

mod other_servers;

use std::collections::BTreeSet;

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use serde_json::Value;

use crate::support::{Finished, Lab, Workspace, finish, machine};

fn check(url: &str, flags: &str) -> Finished {
    let workspace = Workspace::new();
    let mut command = workspace.starvelab(["check", url, "--bystander", "/healthz"]);
    finish(command.args(flags.split_whitespace()))
}

#[track_caller]
fn verdict(url: &str, flags: &str, exit_code: i32) -> Value {
    let stdout = check(url, &format!("--json {flags}")).exited_with(exit_code).stdout;
    serde_json::from_str(&stdout).unwrap()
}

#[tokio::test]
async fn a_blocking_route_starves_and_the_pool_and_the_cause_are_named() {
    let _machine = machine().await;
    let lab = Lab::start(&["--workers", "4"]);
    let out = Workspace::new();
    let flags =
        format!("--pid {} --probe {} --out {}", lab.pid(), lab.control("/"), out.path().display());
    let result = verdict(&lab.url("/orders/blocking/1"), &flags, 1);
    assert_eq!((&result["verdict"], &result["cause"]), (&"starves".into(), &"starvation".into()));
    assert!((2..=6).contains(&result["pool_size"].as_u64().unwrap()), "{}", result["steps"]);
    assert_eq!(result["diagnosis"][0]["route"], "/orders/blocking/{id}");
    let report = std::fs::read_to_string(out.path().join("report.html")).unwrap();
    assert!(!report.contains(env!("CARGO_MANIFEST_DIR")) && !report.contains("/rustc/"));
}

#[tokio::test]
async fn an_async_route_passes_a_gate_and_no_secret_is_shown_or_stored() {
    let _machine = machine().await;
    let (lab, workspace) = (Lab::start(&[]), Workspace::new());
    let url = lab.url("/orders/async/1?key=s3cret").replace("//", "//me:s3cret@");
    let flags = ["--bystander", "/healthz?key=s3cret", "-H", "Key: s3cret", "--must-hold", "30"];
    let run =
        finish(workspace.starvelab(["check", &url, "--out", "out"]).args(flags)).exited_with(0);

    assert!(run.stderr.contains("at most 30 requests/s"), "{}", run.stderr);
    assert!(run.stdout.contains("held up to 30 requests/s"), "{}", run.stdout);
    assert_eq!(workspace.read_json("out/result.json")["verdict"], "held");
    let files = workspace.path().join("out").read_dir().unwrap();
    let stored = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    for text in stored.chain([run.stdout, run.stderr]) {
        assert!(!text.contains("s3cret"), "{text}");
    }
}

#[tokio::test]
async fn a_bulkhead_is_slow_but_isolated() {
    let _machine = machine().await;
    let lab = Lab::start(&["--bulkhead", "1"]);
    let result = verdict(&lab.url("/orders/limited/1"), "--max-rate 20", 0);
    assert_eq!(result["verdict"], "isolated");
}

#[tokio::test]
async fn a_gate_that_was_not_reached_never_passes() {
    let _machine = machine().await;
    let lab = Lab::start(&[]);
    let result = verdict(&lab.url("/orders/async/1"), "--must-hold 1000000 --max-time 6s", 2);
    assert_eq!((&result["passed"], &result["verdict"]), (&false.into(), &Value::Null));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_numbered_path_is_never_asked_for_twice() {
    let _machine = machine().await;
    let (tell, asked) = std::sync::mpsc::channel();
    let order = async move |Path(id): Path<u64>| tell.send(id).unwrap();
    let app = Router::new().route("/healthz", get(async || ())).route("/orders/{id}", get(order));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("{}/orders/{{n}}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());

    let result = verdict(&url, "--max-rate 20", 0);
    assert!(result["steps"].as_array().unwrap().len() > 1);
    let ids: Vec<_> = asked.try_iter().collect();
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
}

#[test]
fn a_mistake_is_an_error_and_never_a_verdict() {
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
fn a_method_that_may_change_data_sends_nothing_without_yes() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let run = check(&format!("{}/orders", server.local_addr().unwrap()), "-d a=1").exited_with(2);
    assert!(run.stderr.contains("Pass --yes to send at most"), "{}", run.stderr);
    assert!(server.accept().is_err());
}
