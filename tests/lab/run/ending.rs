//! Runs that end early.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::quick::QUICK;
use crate::support::{Lab, Process, Workspace, eventually, finish, machine, starvelab_after};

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
        run.stderr.contains("starvelab itself, not the server")
            && run.stderr.contains("file descriptors")
    );
}

#[tokio::test]
async fn the_server_does_not_outlive_a_run_that_is_killed() {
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
    let [server, _] = eventually("it has a child", async || {
        alive().into_iter().find(|[_, parent]| *parent == run.id())
    })
    .await;
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the child has ended", async || {
        alive().iter().all(|[pid, _]| *pid != server).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_signal_leaves_a_report_of_the_finished_variants_and_no_scratch_folder() {
    for signal in ["INT", "TERM", "HUP"] {
        let (workspace, scratch) = (Workspace::new(), Workspace::new());
        let variants =
            "variant = [{ name = 'short' }, { name = 'long', load.health.duration = '60s' }]";
        workspace.write("mine.toml", &format!("{variants}{QUICK}"));
        let mut run = workspace.starvelab(["run", "mine.toml", "--out", "out"]);
        let mut run = Process::spawn(
            run.env("TMPDIR", scratch.path()).stdout(Stdio::null()).stderr(Stdio::null()),
        );
        let folders =
            || Vec::from_iter(scratch.path().read_dir().unwrap().flatten().map(|one| one.path()));
        let first = eventually("a lab has started", async || folders().pop()).await;
        eventually("the second has", async || folders().pop().filter(|one| *one != first)).await;

        assert_eq!(run.end_with(signal).await.code(), Some(2));
        let result = workspace.read_json("out/result.json");
        assert_eq!(result["variants"].as_array().unwrap().len(), 1);
        assert!(result["errors"][0].as_str().unwrap().contains("no result for `long`"), "{result}");
        assert!(folders().is_empty() && workspace.path().join("out/report.html").exists());
    }
}

#[tokio::test]
async fn a_run_under_nohup_outlives_its_terminal() {
    let (workspace, scratch) = (Workspace::new(), Workspace::new());
    let mut run = starvelab_after("trap '' HUP");
    run.arg("run").arg(workspace.write("mine.toml", &QUICK.replace("500ms", "2s")));
    run.current_dir(workspace.path()).env("TMPDIR", scratch.path());
    let mut run = Process::spawn(run.stdout(Stdio::null()).stderr(Stdio::null()));
    eventually("a lab has started", async || scratch.path().read_dir().unwrap().next())
        .await
        .unwrap();
    assert_eq!(run.end_with("HUP").await.code(), Some(0));
}

#[test]
fn too_few_descriptors_to_start_are_named() {
    let run = finish(starvelab_after("ulimit -n 12").arg("demo")).exited_with(2);
    assert!(run.stderr.contains("only 12 file descriptors"), "{}", run.stderr);
}
