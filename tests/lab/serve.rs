use std::process::{Command, Stdio};
use std::time::Duration;

use reqwest::Response;
use serde_json::{Value, json};
use starvelab::internals::STYLES;
use tokio::task::JoinSet;

use crate::support::{Lab, eventually, finish, machine, starvelab};

fn send_many(lab: &Lab, count: usize, path: &str) -> JoinSet<reqwest::Result<Response>> {
    (0..count).map(|_| lab.client.get(lab.url(path)).send()).collect()
}

/// A lab with both of its workers blocked for a minute, and more requests waiting behind them.
async fn starved_lab() -> (Lab, JoinSet<reqwest::Result<Response>>) {
    let lab = Lab::start(&["--workers", "2", "--max-hold", "10m"]);
    let mut requests = send_many(&lab, 1, "/orders/blocking/1?latency=60s");
    // One blocked worker can stop all I/O, and then the second never gets a request.
    eventually("both workers are blocked", async || {
        requests.spawn(lab.client.get(lab.url("/orders/blocking/1?latency=60s")).send());
        let metrics = lab.metrics().await;
        (metrics.contains("starvelab_workers_blocked 2\n") || requests.len() > 40).then_some(())
    })
    .await;
    (lab, requests)
}

#[tokio::test]
async fn every_style_returns_the_same_order() {
    let lab = Lab::start(&[]);
    for style in STYLES {
        let latency = if style == "deadlock" { "0" } else { "5ms" };
        let reply = lab.get(lab.url(&format!("/orders/{style}/42?latency={latency}"))).await;
        let order: Value = reply.json().await.unwrap();
        assert_eq!(order, json!({"id": 42, "item": "pager", "quantity": 1}), "{style}");
    }
}

#[tokio::test]
async fn errors_name_the_field_the_value_and_what_is_allowed() {
    let lab = Lab::start(&[]);
    for (path, status, field, value, allowed) in [
        ("/orders/async/1?latency=200", 400, "latency", "200", "200ms"),
        ("/orders/async/1?latency=2h", 400, "latency", "2h", "up to 1m"),
        ("/orders/async/1?cache=7&latancy=1s", 400, "query", "latancy", "`latency`"),
        ("/orders/async/1?latency=1s&latency=2s", 400, "latency", "1s", "duplicate"),
        ("/orders/async/%ff", 400, "path", "/orders/async/%ff", "UTF-8 for `id`"),
        ("/orders/async/-1", 400, "id", "-1", "whole number"),
        ("/orders/blokking/1", 404, "style", "blokking", "spawn-blocking"),
        ("/nothing", 404, "path", "/nothing", "/docs"),
    ] {
        let reply = lab.get(lab.url(path)).await;
        assert_eq!(reply.status(), status, "{path}");
        assert_eq!(reply.headers()["content-type"], "application/problem+json");
        let problem: Value = reply.json().await.unwrap();
        assert_eq!((&problem["field"], &problem["value"]), (&json!(field), &json!(value)));
        assert!(problem["allowed"].as_str().unwrap().contains(allowed), "{problem}");
    }
}

#[tokio::test]
async fn a_deadlock_lets_go_at_max_hold() {
    let lab = Lab::start(&["--max-hold", "300ms"]);
    let reply = lab.get(lab.url("/orders/deadlock/1?latency=100ms")).await;
    assert_eq!(reply.status(), 503);
    assert!(reply.text().await.unwrap().contains("--max-hold"));
}

#[tokio::test]
async fn max_hold_ends_each_kind_of_hang_and_no_awaited_query() {
    let lab = Lab::start(&["--max-hold", "200ms"]);
    for hang in [
        "/orders/blocking/1?latency=60s",
        "/orders/spawn-blocking/1?latency=60s",
        "/faults/block-on-timer/faulty/1?latency=60s",
        "/faults/convoy/faulty/1?latency=60s",
        "/faults/futurelock/faulty/1?latency=60s",
        "/cpu/yielding?work=10s",
    ] {
        let reply = lab.get(lab.url(hang)).await;
        assert!(reply.text().await.unwrap().contains("--max-hold"), "{hang}");
    }
    assert_eq!(lab.get(lab.url("/orders/async/1?latency=400ms")).await.status(), 200);
}

#[test]
#[cfg(not(feature = "postgres"))]
fn a_build_without_postgres_says_how_to_get_it() {
    let folder = crate::support::Workspace::new();
    let mut demo = folder.starvelab(["demo", "--database=postgres:///lab?host=/no/such/folder"]);
    let stderr = finish(&mut demo).exited_with(2).stderr;
    assert!(stderr.contains("--features postgres"), "{stderr}");
}

#[tokio::test]
async fn a_reset_fails_blocked_and_queued_requests_and_the_lab_serves_again() {
    let _alone = machine().await;
    let (lab, requests) = starved_lab().await;
    let health = lab.client.get(lab.url("/healthz")).timeout(Duration::from_millis(300));
    assert!(health.send().await.unwrap_err().is_timeout());

    assert_eq!(lab.client.post(lab.control("/reset")).send().await.unwrap().status(), 204);
    for reply in requests.join_all().await {
        assert_eq!(reply.unwrap().status(), 503);
    }
    assert_eq!(lab.get(lab.url("/orders/blocking/1?latency=1ms")).await.status(), 200);
}

#[tokio::test]
async fn a_signal_stops_a_starved_lab() {
    for signal in ["INT", "TERM"] {
        let (mut lab, _requests) = starved_lab().await;
        assert!(lab.end_with(signal).await.success());
    }
}

#[tokio::test]
async fn a_full_bulkhead_refuses_with_retry_after() {
    let lab = Lab::start(&["--bulkhead", "2"]);
    let _inside = send_many(&lab, 2, "/orders/limited/1?latency=60s");
    lab.wait_for_metric("starvelab_offloads_running 2").await;
    let reply = lab.get(lab.url("/orders/limited/1")).await;
    assert_eq!(reply.status(), 503);
    assert_eq!(reply.headers()["retry-after"], "1");
    assert!(reply.text().await.unwrap().contains("the limit of 2 calls"));
}

#[tokio::test]
async fn offloads_outlive_their_clients_until_a_reset() {
    let lab = Lab::start(&["--blocking-threads", "2"]);
    let requests = send_many(&lab, 5, "/orders/spawn-blocking/1?latency=60s");
    lab.wait_for_metric("starvelab_offloads_waiting 3").await;
    drop(requests);
    assert_eq!(lab.get(lab.url("/healthz")).await.status(), 200);
    lab.wait_for_metric("starvelab_offloads_running 2").await;

    lab.client.post(lab.control("/reset")).send().await.unwrap();
    assert!(lab.metrics().await.contains("starvelab_offloads_waiting 0\n"));
}

#[tokio::test]
async fn other_websites_are_refused_and_the_control_page_may_call_the_server() {
    let lab = Lab::start(&[]);
    let from = async |origin: &str, url| {
        lab.client.get(url).header("origin", origin).send().await.unwrap()
    };
    assert_eq!(from("http://site.example", lab.url("/healthz")).await.status(), 403);
    assert_eq!(from("http://site.example", lab.control("/diagnosis")).await.status(), 403);
    for (kind, status) in [("image", 403), ("iframe", 403), ("document", 200)] {
        let request = lab.client.get(lab.url("/healthz")).header("sec-fetch-dest", kind);
        let reply = request.header("sec-fetch-site", "cross-site").send().await.unwrap();
        assert_eq!(reply.status(), status, "{kind}");
    }

    let page = lab.control("");
    let reply = from(&page, lab.url("/healthz")).await;
    assert_eq!(reply.headers()["access-control-allow-origin"], page);
}

#[test]
#[ignore = "needs curl"]
fn the_control_port_knows_its_name_in_http2() {
    let lab = Lab::start(&[]);
    let flags = ["--fail", "--noproxy", "*", "--http2-prior-knowledge", &lab.control("/metrics")];
    finish(std::process::Command::new("curl").args(flags)).exited_with(0);
}

#[tokio::test]
async fn openapi_covers_both_ports() {
    let lab = Lab::start(&[]);
    let api: Value = lab.get(lab.control("/openapi.json")).await.json().await.unwrap();
    assert_eq!(api["servers"][0]["url"], lab.url(""));
    for style in STYLES {
        assert!(api["paths"][format!("/orders/{style}/{{id}}")]["get"].is_object(), "{style}");
    }
    assert_eq!(api["paths"]["/reset"]["servers"][0]["url"], "/");
    assert_eq!([&api["tags"][0]["name"], &api["tags"][1]["name"]], ["orders", "reports"]);
    let statuses = |path: &str, method: &str| {
        let responses = api["paths"][path][method]["responses"].as_object().unwrap();
        Vec::from_iter(responses.keys().cloned()).join(" ")
    };
    assert_eq!(statuses("/jobs/{id}/result", "get"), "200 404 409 503");
    assert_eq!(statuses("/reports/inline", "post"), "200 400 408 413 422 500");
    assert!(!api.to_string().contains("4XX"));
    assert!(lab.get(lab.control("/docs")).await.text().await.unwrap().contains("swagger-ui"));
}

#[test]
fn a_taken_port_or_a_bad_flag_gives_one_clear_message() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let folder = tempfile::tempdir().unwrap();
    let serve = |flags: &[&str]| finish(starvelab().arg("serve").args(flags).current_dir(&folder));

    let stderr = serve(&["--listen", &address, "--control", "127.0.0.1:0"]).exited_with(2).stderr;
    assert!(stderr.contains(&address) && stderr.contains("--listen"), "{stderr}");
    assert_eq!(stderr.lines().count(), 1, "{stderr}");

    let stderr = serve(&["--workers", "0"]).exited_with(2).stderr;
    assert!(stderr.contains("--workers") && stderr.contains("256"), "{stderr}");
}

#[tokio::test]
#[ignore = "needs Prometheus's promtool"]
async fn the_metrics_of_a_starved_lab_pass_promtool() {
    let (lab, _requests) = starved_lab().await;
    let folder = tempfile::tempdir().unwrap();
    let scrape = folder.path().join("metrics");
    std::fs::write(&scrape, lab.metrics().await).unwrap();
    let scrape = Stdio::from(std::fs::File::open(scrape).unwrap());
    finish(Command::new("promtool").args(["check", "metrics"]).stdin(scrape)).exited_with(0);
}
