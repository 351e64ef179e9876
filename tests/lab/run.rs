use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{
    Lab, Process, Workspace, eventually, finish, machine, starvelab, starvelab_after,
};

const QUICK: &str = r#"
[[load]]
name = "health"
url = "/healthz"
rate = 20
duration = "500ms"
"#;

#[tokio::test]
async fn the_demo_starves_the_subject_explains_it_and_writes_the_result() {
    let _alone = machine().await;
    let workspace = Workspace::new();
    // The user's own settings must not reach the subject.
    let run = finish(workspace.starvelab(["demo"]).env("STARVELAB_BACKEND_CAPACITY", "1"));
    let result = workspace.read_json("starvelab-results/incident/result.json");

    // An unoptimised subject may use more CPU than the scenario allows. CI also runs it optimised.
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
    assert!(
        run.stdout.contains("capacity = 4 workers") && !run.stdout.contains('\x1b'),
        "{}",
        run.stdout
    );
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
fn what_cannot_be_measured_is_an_error_and_never_a_pass() {
    let (lab, workspace) = (Lab::start(&[]), Workspace::new());
    let scenario = format!("expect.cpu_percent = '< 1000'\n{QUICK}");
    let (target, probe) = (lab.url(""), lab.control(""));

    let blind = workspace.run_scenario(&scenario, &["--target", &target]).exited_with(2);
    assert!(
        blind.json()["passed"] == false && blind.stderr.contains("--probe"),
        "{}",
        blind.stderr
    );
    workspace.run_scenario(&scenario, &["--target", &target, "--probe", &probe]).exited_with(0);
}

#[test]
fn a_window_with_no_requests_proves_nothing() {
    let scenario = format!("window.late.from = '5s'\nexpect.health.late.failed = 0\n{QUICK}");
    let run = Workspace::new().run_scenario(&scenario, &[]).exited_with(2);
    assert!(run.stderr.contains("`health.late.failed` is expected, but could not be measured"));
}

#[test]
fn a_second_run_against_a_target_has_keys_of_its_own() {
    let (lab, workspace) = (Lab::start(&[]), Workspace::new());
    let scenario = r#"
        metrics.accepted = "starvelab_jobs_accepted_total"
        expect.metrics.accepted.increase = 1
        [[load]]
        name = "reports"
        url = "/reports/polling"
        method = "POST"
        headers.Idempotency-Key = "{run}"
        rate = 3
        duration = "1s"
    "#;
    let target = ["--target", &lab.url(""), "--probe", &lab.control("")];
    for _ in 0..2 {
        workspace.run_scenario(scenario, &target).exited_with(0);
    }
}

#[test]
fn a_variant_cannot_set_the_flags_of_a_target() {
    let lab = Lab::start(&[]);
    let run =
        finish(&mut Workspace::new().starvelab(["run", "more-workers", "--target", &lab.url("")]));
    assert!(run.exited_with(2).stderr.contains("cannot run with --target"));
}

#[test]
fn events_are_refused_for_a_target_that_is_no_lab() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let probe = starvelab_probe::Monitor::builder(runtime.handle().clone()).serve("127.0.0.1:0");
    let probe = probe.unwrap();
    let url = format!("http://{}", probe.local_addr());
    let scenario = format!("{QUICK}\n[[event]]\nat = '0s'\naction = 'reset'");
    let run = Workspace::new().run_scenario(&scenario, &["--target", &url, "--probe", &url]);
    assert!(run.exited_with(2).stderr.contains("need a lab, and --probe is the probe of another"));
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
fn a_killed_subject_comes_back_on_the_same_port() {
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

#[tokio::test]
async fn a_target_that_dies_still_gets_its_report() {
    let (lab, workspace) = (Lab::start(&[]), Workspace::new());
    workspace
        .write("mine.toml", &QUICK.replace("500ms", "4s").replace("/healthz", "/orders/async/1"));
    let mut run = workspace.starvelab(["run", "mine.toml", "--out", "out"]);
    run.stdout(Stdio::null()).stderr(Stdio::null());
    let mut run = Process::spawn(run.args(["--target", &lab.url(""), "--probe", &lab.control("")]));
    eventually("the load has begun", async || {
        let metrics = lab.get(lab.control("/metrics")).await.text().await.unwrap();
        metrics.contains("route=\"/orders/async/{id}\"").then_some(())
    })
    .await;
    drop(lab);

    assert_eq!(run.ended().await.code(), Some(2));
    let result = workspace.read_json("out/result.json");
    assert!(result["errors"][0].as_str().unwrap().contains("stopped answering"), "{result}");
    assert!(result["variants"][0]["loads"][0]["failed"].as_u64() > Some(0));
}

#[tokio::test]
async fn a_closed_terminal_leaves_no_scratch_folder() {
    let (workspace, scratch) = (Workspace::new(), Workspace::new());
    workspace.write("mine.toml", &QUICK.replace("500ms", "60s"));
    let terminal = std::fs::File::options().write(true).open("/dev/ptmx").unwrap();
    let mut run = workspace.starvelab(["run", "mine.toml"]);
    let mut run = Process::spawn(run.env("TMPDIR", scratch.path()).stderr(terminal));
    let folders = || scratch.path().read_dir().unwrap().count();
    eventually("it has a scratch folder", async || (folders() == 1).then_some(())).await;
    run.end_with("HUP").await;
    assert_eq!(folders(), 0);
}

#[tokio::test]
async fn a_driver_out_of_descriptors_blames_itself() {
    let _alone = machine().await;
    let (lab, workspace) = (Lab::start(&[]), Workspace::new());
    let scenario =
        "load = [{ name = 'a', url = '/orders/async/1?latency=2s', rate = 200, duration = '1s' }]";
    let mut limited = starvelab_after("ulimit -n 64");
    limited.args(["run", "--json"]);
    limited.arg(workspace.write("mine.toml", scenario)).args(["--target", &lab.url("")]);

    let run = finish(limited.current_dir(workspace.path())).exited_with(2);
    let load = &run.json()["variants"][0]["loads"][0];
    assert!(load["not_sent"].as_u64().unwrap() > 100 && load["failed"] == 0, "{load}");
    assert!(
        run.stderr.contains("the driver, not the subject")
            && run.stderr.contains("file descriptors")
    );
}

#[tokio::test]
async fn the_subject_does_not_outlive_a_run_that_is_killed() {
    let workspace = Workspace::new();
    workspace.write("mine.toml", &QUICK.replace("500ms", "60s"));
    let mut run = workspace.starvelab(["run", "mine.toml"]);
    let mut run = run.env("TMPDIR", workspace.path()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(run.stderr.take().unwrap()).lines().next();

    // Each process that is not a zombie, with its parent.
    let alive = || {
        let table = finish(Command::new("ps").args(["-A", "-o", "pid=,ppid=,stat="])).stdout;
        let rows = table.lines().filter(|row| !row.contains('Z')).map(|row| row.split_whitespace());
        rows.map(|mut row| [(); 2].map(|()| row.next().unwrap().parse::<u32>().unwrap()))
            .collect::<Vec<_>>()
    };
    let [subject, _] = eventually("it has a child", async || {
        alive().into_iter().find(|[_, parent]| *parent == run.id())
    })
    .await;
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the child has ended", async || {
        alive().iter().all(|[pid, _]| *pid != subject).then_some(())
    })
    .await;
}

#[test]
fn list_has_a_line_for_each_scenario_and_a_wrong_name_gets_a_suggestion() {
    let listed = finish(starvelab().arg("list")).exited_with(0).stdout;
    assert!(listed.starts_with("incident "), "{listed}");
    assert_eq!(listed.lines().count(), std::fs::read_dir("scenarios").unwrap().count());

    let refusal = finish(starvelab().args(["run", "incidnet"])).exited_with(2).stderr;
    assert!(refusal.contains("did you mean `incident`?"), "{refusal}");
}
