//! `starvelab check` against the lab.

mod fixture;
mod look_alikes;
mod mistakes;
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
    assert!(result["pool_size"].as_u64().is_none_or(|size| size == 4), "{}", result["conclusions"]);
    assert!((10.0..30.0).contains(&result["from_rate"].as_f64().unwrap()), "{}", result["steps"]);
    let control = result["variants"].as_array().unwrap().last().unwrap();
    assert!(control["name"].as_str().unwrap().starts_with("control"), "{}", result["steps"]);
    assert_eq!(control["diagnosis"], serde_json::json!([]));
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
    let run = finish(
        workspace.starvelab(["check", &url, "--out", "out", "--max-time", "15s"]).args(flags),
    )
    .exited_with(0);

    assert!(run.stderr.contains("at most 30 requests/s"), "{}", run.stderr);
    assert!(run.stdout.contains("kept up with 30 requests/s"), "{}", run.stdout);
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

    let result = verdict(&url, "--max-rate 20 --max-time 12s", 0);
    assert!(result["steps"].as_array().unwrap().len() > 1);
    let ids: Vec<_> = asked.try_iter().collect();
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
}
