//! What a run prints and writes.

use std::fs::read_to_string;

use super::quick::QUICK;
use crate::support::{Lab, Workspace, finish, repository, starvelab_after};

#[test]
fn a_secret_reaches_the_server_and_no_output() {
    let workspace = Workspace::new();
    let scenario = QUICK.replace("/healthz", "/orders/async/${ORDER}?latency=1ms");
    workspace
        .write("mine.toml", &format!("expect.health.ok = 10{scenario}headers.Key = '${{ORDER}}'"));
    let mut run = workspace.starvelab(["run", "mine.toml", "--out", "out"]);
    let run = finish(run.env("ORDER", "918273645")).exited_with(0);

    let file = |name| read_to_string(workspace.path().join("out").join(name)).unwrap();
    for text in [run.stdout, run.stderr, file("result.json"), file("report.html")] {
        assert!(!text.contains("918273645"), "{text}");
    }
    let result = workspace.read_json("out/result.json");
    assert_eq!(result["variants"][0]["loads"][0]["request"], "GET /orders/async/${ORDER}");
    assert_eq!(result["command"], "ORDER='<SECRET>' starvelab run mine.toml --out out");
}

#[test]
fn the_command_to_repeat_has_every_flag_and_no_token() {
    let lab = Lab::start(&[]);
    let flags =
        ["--target", &lab.url("/"), "--probe", &lab.control("/?token=s3cret"), "--allow-remote"];
    let result = Workspace::new().run_scenario(QUICK, &flags).exited_with(0).json();
    let words = shlex::split(result["command"].as_str().unwrap()).unwrap();
    let probe = lab.control("?token=<TOKEN>");
    assert_eq!(words[3..], ["--target", flags[1], "--probe", &probe, "--allow-remote", "--json"]);
}

#[test]
fn a_baseline_is_shown_beside_the_run_or_refused_before_it() {
    let workspace = Workspace::new();
    workspace.write("mine.toml", &format!("variant = [{{ name = 'sync' }}]{QUICK}"));
    let run = |baseline: &str| {
        let mut run = workspace.starvelab(["run", "mine.toml", "--baseline"]);
        finish(run.arg(repository().join(baseline)))
    };
    let shown = run("tests/fixtures/version-1/run.json").exited_with(0).stdout;
    assert!(shown.contains("before") && shown.contains("worker-blocked"), "{shown}");

    for (wrong, why) in [
        ("tests/fixtures/version-1/check.json", "the result of a check"),
        ("README.md", "not the result.json"),
        ("missing.json", "cannot read"),
    ] {
        let refusal = run(wrong).exited_with(2).stderr;
        assert!(refusal.contains(why) && !refusal.contains("Running"), "{refusal}");
    }
}

#[test]
fn a_result_that_cannot_be_written_whole_leaves_the_earlier_one() {
    let (lab, workspace) = (Lab::start(&[]), Workspace::new());
    workspace.write("mine.toml", QUICK);
    let earlier = workspace.write("result.json", "earlier");
    // Room for the JSON, and not for the page.
    let mut run = starvelab_after("trap '' XFSZ && ulimit -f 40");
    run.args(["run", "mine.toml", "--out", ".", "--target", &lab.url("")]);
    let run = finish(run.current_dir(workspace.path())).exited_with(2);
    assert!(run.stderr.contains("cannot write results"), "{}", run.stderr);
    assert_eq!(read_to_string(earlier).unwrap(), "earlier");
    assert_eq!(workspace.path().read_dir().unwrap().count(), 2);
}
