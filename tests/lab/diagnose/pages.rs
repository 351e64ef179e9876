//! The terminal, `--out` and `--serve`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use super::support::{diagnose, named_code, send};
use crate::support::{Lab, Process, Workspace, eventually, finish, machine};

const HANG: &str = "/orders/sync/1?latency=20s";

#[tokio::test]
async fn the_terminal_and_the_report_show_the_source() {
    let _alone = machine().await;
    let (lab, folder) = (Lab::start(&[]), Workspace::new());
    let _request = send(&lab, HANG, 1).await;
    let said = finish(diagnose(lab.pid()).arg("--out").arg(folder.path())).exited_with(1).stdout;
    assert!(said.lines().next().unwrap().contains(" at src/lessons/orders/sync.rs:"), "{said}");
    assert!(
        said.lines().any(|line| line.starts_with('>') && line.contains("fetch_sync(")),
        "{said}"
    );

    assert!(named_code(&folder.read_json("diagnosis.json")["findings"])[0].contains("fetch_sync("));
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.contains("db.fetch_sync(query)"));
}

#[tokio::test]
async fn serve_has_the_routes_of_a_probe_and_ends_with_its_process() {
    let _alone = machine().await;
    let mut lab = Lab::start(&[]);
    let (log, writer) = std::io::pipe().unwrap();
    let mut serve = diagnose(lab.pid());
    let mut watcher =
        Process::spawn(serve.arg("--serve=127.0.0.1:0").stdout(Stdio::null()).stderr(writer));
    drop(serve);
    let page = BufReader::new(log).lines().nth(1).unwrap().unwrap();
    let page = page.split_whitespace().last().unwrap();
    let get = async |path| lab.get(format!("{page}{path}")).await;

    let _request = send(&lab, HANG, 1).await;
    let metrics = eventually("a finding shows in /metrics", async || {
        let metrics = get("metrics").await.text().await.unwrap();
        metrics.contains("starvelab_findings{kind=\"worker-blocked\"} 1").then_some(metrics)
    });
    lab.wait_for_metric("starvelab_findings{kind=\"worker-blocked\"} 1").await;
    let (metrics, of_the_probe) = (metrics.await, lab.metrics().await);
    assert!(metrics.contains("\nstarvelab_workers_blocked 1\n"), "{metrics}");
    assert!(!metrics.contains("blocking-pool-full"), "it cannot know that: {metrics}");
    for declaration in metrics.lines().filter(|line| line.starts_with("# TYPE")) {
        assert!(of_the_probe.contains(declaration), "the probe has no {declaration}");
    }
    let diagnosis: Value = get("diagnosis").await.json().await.unwrap();
    assert!(named_code(&diagnosis["findings"])[0].contains("fetch_sync("));

    for (name, value) in [("host", "site.example"), ("origin", "http://site.example")] {
        let request = lab.client.get(format!("{page}diagnosis")).header(name, value);
        assert_eq!(request.send().await.unwrap().status(), 403, "{name}");
    }
    lab.end_with("KILL").await;
    assert_eq!(watcher.ended().await.code(), Some(1));
}
