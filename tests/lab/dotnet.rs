//! `serve --executor dotnet`.

use std::time::Duration;

use reqwest::Response;
use serde_json::Value;
use starvelab::internals::STYLES;
use tokio::task::JoinHandle;

use crate::support::{Lab, eventually};

fn start(flags: &str) -> Lab {
    Lab::start(&format!("--executor dotnet {flags}").split_whitespace().collect::<Vec<_>>())
}

fn send(lab: &Lab, path: &str) -> JoinHandle<reqwest::Result<Response>> {
    tokio::spawn(lab.client.get(lab.url(path)).send())
}

/// The only thread waits for an answer that has come, and that no thread is left to deliver.
async fn deadlocked() -> (Lab, JoinHandle<reqwest::Result<Response>>) {
    let lab = start("--max-threads 1 --max-hold 10m");
    let request = send(&lab, "/orders/blocking/1?latency=300ms");
    lab.wait_for_metric("starvelab_pool_threads_blocked 1").await;
    lab.wait_for_metric("starvelab_pool_queue_length 1").await;
    (lab, request)
}

#[tokio::test]
async fn every_style_returns_its_order() {
    let lab = start("");
    for style in STYLES {
        let latency = if style == "deadlock" { "0" } else { "5ms" };
        let reply = lab.get(lab.url(&format!("/orders/{style}/42?latency={latency}"))).await;
        assert_eq!(reply.json::<Value>().await.unwrap()["id"], 42, "{style}");
    }
}

#[tokio::test]
async fn blocking_injects_threads_and_the_metrics_say_why() {
    let lab = start("--processors 1");
    let _requests = [1, 2, 3].map(|_| send(&lab, "/orders/blocking/1?latency=60s"));
    lab.wait_for_metric("starvelab_pool_threads_blocked 3").await;
    lab.wait_for_metric("starvelab_pool_thread_goal 4").await;
    lab.wait_for_metric(r#"starvelab_pool_injections_total{reason="cooperative-blocking"} 3"#)
        .await;
}

#[tokio::test]
async fn offloading_takes_a_thread_from_the_same_pool() {
    let lab = start("--max-threads 1");
    let _order = send(&lab, "/orders/spawn-blocking/1?latency=60s");
    lab.wait_for_metric("starvelab_offloads_running 1").await;
    let _health = send(&lab, "/healthz");
    lab.wait_for_metric("starvelab_pool_queue_length 1").await;
}

#[tokio::test]
async fn a_reset_ends_a_deadlock_and_work_whose_client_left_still_runs() {
    let (lab, stuck) = deadlocked().await;
    let impatient = lab.client.get(lab.url("/orders/async/1?latency=0"));
    assert!(impatient.timeout(Duration::from_millis(300)).send().await.unwrap_err().is_timeout());
    lab.wait_for_metric("starvelab_pool_queue_length 2").await;

    assert_eq!(lab.client.post(lab.control("/reset")).send().await.unwrap().status(), 204);
    assert_eq!(stuck.await.unwrap().unwrap().status(), 503);
    lab.wait_for_metric(
        r#"starvelab_http_requests_total{outcome="ok",route="/orders/async/{id}"} 1"#,
    )
    .await;
}

#[tokio::test]
async fn a_finding_counts_the_pool_without_the_workers_that_do_its_io() {
    let (lab, _stuck) = deadlocked().await;
    let headline = eventually("there is a finding", async || {
        let diagnosis: Value = lab.get(lab.control("/diagnosis")).await.json().await.unwrap();
        diagnosis["findings"][0]["headline"].as_str().map(str::to_owned)
    });
    assert!(headline.await.starts_with("1 of 1 worker is blocked"));
}

#[tokio::test]
async fn a_deadlock_ends_at_max_hold() {
    let lab = start("--max-threads 1 --max-hold 500ms");
    assert_eq!(lab.get(lab.url("/orders/blocking/1")).await.status(), 503);
    assert_eq!(lab.get(lab.url("/healthz")).await.status(), 200);
}

#[tokio::test]
async fn ctrl_c_stops_a_deadlocked_pool() {
    let (mut lab, _stuck) = deadlocked().await;
    assert!(lab.end_with("INT").await.success());
}
