//! `check` and `run` name the line from `--pid` alone.

use super::support::named_code;
use crate::support::{Lab, Workspace, finish, machine};

fn check(lab: &Lab, path: &str, flags: &str, code: i32) -> serde_json::Value {
    let line =
        format!("check {} --bystander /healthz --json --pid {} {flags}", lab.url(path), lab.pid());
    finish(&mut Workspace::new().starvelab(line.split(' '))).exited_with(code).json()
}

#[tokio::test]
async fn check_names_the_line_of_a_route_that_starves() {
    let _alone = machine().await;
    let result =
        check(&Lab::start(&[]), "/orders/sync/1?latency=100ms", "--must-hold 80 --max-time 15s", 1);
    assert!(named_code(&result["diagnosis"])[0].contains("fetch_sync("), "{result:#}");
    assert!(result["what_to_do"].as_str().unwrap().contains("orders/sync.rs:"));
}

#[tokio::test]
async fn check_names_the_line_of_a_route_that_hangs_with_no_load() {
    let _alone = machine().await;
    let result = check(&Lab::start(&[]), "/orders/deadlock/1", "--max-time 5s", 2);
    assert!(named_code(&result["diagnosis"])[0].contains("block_on("), "{result:#}");
    assert!(result["errors"][0].as_str().unwrap().contains("orders/deadlock.rs:"));
}

#[tokio::test]
async fn run_has_the_cpu_the_threads_and_the_line() {
    let _alone = machine().await;
    let scenario = r#"
        title = "A synchronous driver"
        expect.cpu_percent = "< 100"
        expect.peak_threads = "> 4"
        expect.diagnosis = { kind = "worker-blocked", file = "orders/sync.rs" }

        [[load]]
        name = "orders"
        url = "/orders/sync/1?latency=200ms"
        rate = 15
        duration = "2s"
    "#;
    let lab = Lab::start(&[]);
    let flags = ["--target", &lab.url(""), "--pid", &lab.pid().to_string()];
    let result = Workspace::new().run_scenario(scenario, &flags).exited_with(0).json();
    assert_eq!(result["warnings"], serde_json::json!([]));
}
