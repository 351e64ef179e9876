mod ending;
mod output;
mod quick;
mod target;

use serde_json::{Value, json};

use self::quick::QUICK;
use crate::support::{Workspace, finish, machine, starvelab};

#[tokio::test]
async fn the_demo_starves_the_server_explains_it_and_writes_the_result() {
    let _alone = machine().await;
    let workspace = Workspace::new();
    // The user's own settings must not reach the server.
    let run = finish(workspace.starvelab(["demo"]).env("STARVELAB_BACKEND_CAPACITY", "1"));
    let result = workspace.read_json("starvelab-results/incident/result.json");

    // An unoptimised server may use more CPU than the scenario allows. CI also runs it optimised.
    for expectation in result["variants"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|v| v["expectations"].as_array().unwrap())
    {
        assert!(
            expectation["held"] == true || expectation["figure"] == "cpu_percent",
            "{}",
            run.stdout
        );
    }
    let blocking = &result["variants"][0];
    assert_eq!(blocking["loads"][0]["scheduled"], 800);
    assert!(blocking["cpu_percent"].as_f64().unwrap() < 25.0);
    assert!((15.0..25.0).contains(&blocking["capacity"]["measured_per_s"].as_f64().unwrap()));
    assert!((15.0..30.0).contains(&blocking["headroom"]["needed"].as_f64().unwrap()));
    assert!(
        run.stdout.contains("capacity = 4 workers") && !run.stdout.contains('\x1b'),
        "{}",
        run.stdout
    );
}

#[tokio::test]
async fn a_backend_that_stops_answering_is_named_as_the_cause() {
    let _alone = machine().await;
    let scenario = r#"
        load = [{ name = "a", url = "/orders/async/1?latency=10ms", rate = 20, duration = "2s", timeout = "500ms" }]
        event = [{ at = "500ms", action = "slow-backend", extra = "10s" }]
    "#;
    let result = Workspace::new().run_scenario(scenario, &[]).exited_with(0).json();
    assert!(result["conclusions"].to_string().contains("The backend is the cause"), "{result}");
}

#[test]
fn attempts_count_when_they_are_sent() {
    let scenario = r#"
        [[load]]
        name = "a"
        url = "/orders/async/1?latency=10s"
        rate = 10
        duration = "500ms"
        timeout = "500ms"
        retry.attempts = 3
    "#;
    let result = Workspace::new().run_scenario(scenario, &[]).exited_with(0).json();
    let first = &result["variants"][0]["loads"][0]["timeline"][0];
    assert_eq!([&first["attempts_per_s"], &first["failed_per_s"]], [10.0, 0.0]);
}

#[test]
fn the_exit_code_tells_held_from_failed() {
    let workspace = Workspace::new();
    let held =
        workspace.run_scenario(&format!("expect.health.ok = 10\n{QUICK}"), &[]).exited_with(0);
    assert_eq!(held.json()["passed"], true);

    let failed =
        workspace.run_scenario(&format!("expect.health.ok = '> 10'\n{QUICK}"), &[]).exited_with(1);
    assert_eq!(failed.json()["variants"][0]["expectations"][0]["measured"], 10);
}

#[test]
fn a_window_with_no_requests_proves_nothing() {
    let scenario = format!("window.late.from = '5s'\nexpect.health.late.failed = 0\n{QUICK}");
    let run = Workspace::new().run_scenario(&scenario, &[]).exited_with(2);
    assert!(run.stderr.contains("`health.late.failed` is expected, but could not be measured"));
}

#[test]
fn failures_are_counted_by_cause_and_only_transient_ones_are_retried() {
    let scenario = r#"
        server.bulkhead = 1
        [[load]]
        name = "missing"
        url = "/nothing"
        rate = 2
        duration = "1s"
        retry.attempts = 3
        [[load]]
        name = "slow"
        url = "/orders/limited/1?latency=30s"
        rate = 1
        duration = "1s"
        timeout = "2s"
        [[load]]
        name = "refused"
        url = "/orders/limited/1"
        start = "1s"
        rate = 1
        duration = "1s"
        retry.attempts = 2
    "#;
    let result = Workspace::new().run_scenario(scenario, &[]).exited_with(0).json();
    let summary = |load: &Value| format!("{} in {}", load["failures"], load["attempts"]);
    let loads = result["variants"][0]["loads"].as_array().unwrap();
    let summaries: Vec<_> = loads.iter().map(summary).collect();
    assert_eq!(
        summaries,
        [r#"{"http_404":2} in 2"#, r#"{"timeout":1} in 1"#, r#"{"http_503":1} in 2"#]
    );
    assert!(loads[1]["p50_ms"].as_f64().unwrap() >= 2000.0, "a timeout counts at the time it took");
    assert!(loads[2]["p50_ms"].as_f64().unwrap() >= 1000.0, "Retry-After is honoured");
}

#[test]
fn a_killed_server_comes_back_on_the_same_port() {
    let scenario = r#"
        event = [{ at = "0s", action = "kill" }, { at = "2s", action = "restart" }]
        window = { down = { from = "1s", to = "1500ms" }, up = { from = "6s" } }
        expect.health.down.failures.connection_refused = 5
        expect.health.up.ok = 5
        load = [{ name = "health", url = "/healthz", rate = 10, duration = "6500ms" }]
    "#;
    Workspace::new().run_scenario(scenario, &[]).exited_with(0);
}

#[test]
fn only_a_load_whose_failures_stopped_has_recovered() {
    let scenario = r#"
        load = [{ name = "health", url = "/healthz", rate = 1, duration = "3s" }]
        variant = [
            { name = "unhurt", event = [{ at = "0s", action = "slow-backend", extra = "1s" }] },
            { name = "dead", event = [{ at = "500ms", action = "kill" }] },
        ]
    "#;
    let result = Workspace::new().run_scenario(scenario, &[]).exited_with(0).json();
    let recovery = |variant: usize| result["variants"][variant]["loads"][0]["recovery_s"].as_f64();
    assert_eq!([recovery(0), recovery(1)], [Some(0.0), None]);
}

#[test]
fn a_secret_of_the_server_stays_out_of_the_result() {
    let secret = "whsec_c2VjcmV0IHNlY3JldCBzZWNyZXQgc2VjcmV0";
    let scenario = format!("server = {{ workers = 2, webhook-secret = '{secret}' }}{QUICK}");
    let result = Workspace::new().run_scenario(&scenario, &[]).exited_with(0).json();
    assert_eq!(result["variants"][0]["server_flags"], json!(["--workers=2", "--webhook-secret=…"]));
}

#[test]
fn list_has_a_line_for_each_scenario_and_a_wrong_name_gets_a_suggestion() {
    let listed = finish(starvelab().arg("list")).exited_with(0).stdout;
    assert!(listed.starts_with("incident "), "{listed}");
    assert_eq!(listed.lines().count(), std::fs::read_dir("scenarios").unwrap().count());

    let refusal = finish(starvelab().args(["run", "incidnet"])).exited_with(2).stderr;
    assert!(refusal.contains("did you mean `incident`?"), "{refusal}");
}
