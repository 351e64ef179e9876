//! `--target` and `--probe`.

use std::process::Stdio;

use super::quick::QUICK;
use crate::support::{Lab, Process, Workspace, eventually, finish, machine, starvelab};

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

#[tokio::test]
async fn a_variant_does_not_inherit_the_backlog_of_the_one_before() {
    let _alone = machine().await;
    let lab = Lab::start(&["--workers=2"]);
    let scenario = r#"
        load = [{ name = "a", url = "/orders/{style}/1?latency=100ms", rate = 80, duration = "1s", timeout = "1s" }]
        variant = [
            { name = "sync", vars.style = "sync", expect.a.failed = "> 20" },
            { name = "async", vars.style = "async", expect.a.failed = 0 },
        ]
    "#;
    Workspace::new().run_scenario(scenario, &["--target", &lab.url("")]).exited_with(0);
}

#[test]
fn the_probe_of_another_lab_is_an_error_and_its_figures_are_dropped() {
    let (lab, other) = (Lab::start(&[]), Lab::start(&[]));
    let flags = ["--target", &lab.url(""), "--probe", &other.control("")];
    let scenario = format!("expect.diagnosis = 'none'\n{QUICK}");
    let run = Workspace::new().run_scenario(&scenario, &flags).exited_with(2);
    assert!(run.stderr.contains("saw none of the 10 requests"), "{}", run.stderr);
    assert!(run.json()["variants"][0]["cpu_percent"].is_null());
}

#[tokio::test]
async fn a_target_that_is_restarted_is_said_to_have_been() {
    let (mut lab, workspace) = (Lab::start(&[]), Workspace::new());
    workspace
        .write("mine.toml", &QUICK.replace("500ms", "4s").replace("/healthz", "/orders/async/1"));
    let mut run =
        workspace.starvelab(["run", "mine.toml", "--out", "out", "--target", &lab.url("")]);
    let mut run = Process::spawn(run.stdout(Stdio::null()).stderr(Stdio::null()));
    eventually("the load has begun", async || {
        lab.metrics().await.contains("route=\"/orders/async/{id}\"").then_some(())
    })
    .await;
    lab.end_with("KILL").await;
    let address = lab.addresses.server.to_string();
    let _again = Lab::start_with(starvelab().arg("serve").env("STARVELAB_LISTEN", address));

    run.ended().await;
    let conclusion = workspace.read_json("out/result.json")["conclusions"][0].to_string();
    assert!(conclusion.contains("restarted"), "{conclusion}");
}
