//! The routes behind the live page. `browser.rs` tests the page.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Lab, eventually, machine, starvelab};

async fn start(lab: &Lab, choice: Value) -> reqwest::Response {
    let request = lab.client.post(lab.control("/live/load")).json(&choice);
    request.send().await.unwrap()
}

/// The data of the next event that has this name and passes the test.
async fn next(feed: &mut reqwest::Response, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    let (mut unread, start) = (Vec::new(), format!("event: {name}\ndata: "));
    loop {
        unread.extend(feed.chunk().await.unwrap().expect("the feed goes on"));
        while let Some(end) = unread.windows(2).position(|pair| pair == b"\n\n") {
            let event = String::from_utf8(unread.drain(..end + 2).collect()).unwrap();
            let data = event.strip_prefix(&start).map(serde_json::from_str);
            if let Some(data) = data.transpose().unwrap().filter(&wanted) {
                return data;
            }
        }
    }
}

#[tokio::test]
async fn the_feed_goes_on_while_the_server_is_dead() {
    let _machine = machine().await;
    // Of several workers, the first to block may stop all I/O, and the rest then stay parked.
    let lab = Lab::start(&["--workers", "1"]);
    let mut feed = lab.get(lab.control("/live/events")).await;
    let choice = json!({ "style": "deadlock", "rate": 20, "latency_ms": 10 });
    assert_eq!(start(&lab, choice).await.status(), 202);

    let all_blocked = |data: &Value| data["pools"]["tokio"]["blocked"] == json!([0]);
    next(&mut feed, "workers", all_blocked).await;
    let health_fails = |data: &Value| data["moments"][1][1]["failed_per_s"].as_f64() > Some(0.0);
    next(&mut feed, "load", health_fails).await;
    let is_diagnosed = |data: &Value| data["findings"][0]["kind"] == "worker-blocked";
    let sample = next(&mut feed, "sample", is_diagnosed).await;
    assert_eq!(sample["sample"]["metrics"]["workers_blocked"], 1.0);

    let stop = lab.client.delete(lab.control("/live/load"));
    assert_eq!(stop.send().await.unwrap().status(), 204);
    let status = next(&mut feed, "status", |data| data["running"] == false).await;
    assert_eq!(status["play"]["choice"]["style"], "deadlock");
}

#[tokio::test]
async fn a_scenario_plays_on_a_lab_of_its_own_with_its_own_flags() {
    let lab = Lab::start(&["--workers", "2"]);
    let mut feed = lab.get(lab.control("/live/events")).await;
    let choice = json!({ "scenario": "more-workers", "variant": "32 workers" });
    assert_eq!(start(&lab, choice).await.status(), 202);
    let workers = |count: f64| move |data: &Value| data["sample"]["metrics"]["workers"] == count;
    next(&mut feed, "sample", workers(32.0)).await;

    lab.client.delete(lab.control("/live/load")).send().await.unwrap();
    next(&mut feed, "sample", workers(2.0)).await;
    assert!(!lab.metrics().await.contains("route=\"/orders"));
    // A page that opens later gets the figures too.
    let mut feed = lab.get(lab.control("/live/events")).await;
    let played = next(&mut feed, "played", |_| true).await;
    assert_eq!(played["figures"]["columns"], json!(["32 workers"]));
    assert!(played["figures"].to_string().contains(" of 32"), "{played}");
}

#[tokio::test]
async fn the_lab_of_a_scenario_and_its_data_go_when_the_first_lab_does() {
    for signal in ["TERM", "KILL"] {
        let scratch = tempfile::tempdir().unwrap();
        let mut lab = Lab::start_with(starvelab().arg("serve").env("TMPDIR", scratch.path()));
        let folders = || scratch.path().read_dir().unwrap().count();
        let mut feed = lab.get(lab.control("/live/events")).await;
        start(&lab, json!({ "scenario": "incident", "variant": "async" })).await;
        next(&mut feed, "load", |data| data["mark"].is_object()).await;
        assert_eq!(folders(), 1);

        drop(feed);
        lab.end_with(signal).await;
        // The folder is deleted only after its lab has been killed.
        eventually("the folder is gone", async || (folders() == 0).then_some(())).await;
    }
}

#[tokio::test]
async fn a_load_is_bounded_and_cannot_be_aimed() {
    let lab = Lab::start(&[]);
    let orders = |style, rate| json!({ "style": style, "rate": rate, "latency_ms": 0 });
    let variant = |scenario, variant| json!({ "scenario": scenario, "variant": variant });
    let aimed = json!({ "style": "async", "rate": 1, "latency_ms": 0, "url": lab.control("/") });
    for (choice, status, cause) in [
        (orders("async", 2001), 400, "1 to 2000"),
        (orders("../../reports", 1), 400, "spawn-blocking"),
        (aimed, 400, "`scenario` and `variant`"),
        (variant("./mine.toml", "default"), 400, "starvelab list"),
        (variant("incident", "quick"), 400, "one of blocking"),
    ] {
        let reply = start(&lab, choice).await;
        assert_eq!(reply.status(), status, "{cause}");
        let problem = reply.text().await.unwrap();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[tokio::test]
async fn another_site_can_neither_start_a_load_nor_frame_the_page() {
    let lab = Lab::start(&[]);
    let choice = json!({ "scenario": "incident", "variant": "async" });
    let request = lab.client.post(lab.control("/live/load")).json(&choice);
    let reply = request.header("origin", "http://site.example").send().await;
    assert_eq!(reply.unwrap().status(), 403);
    let page = lab.get(lab.control("/")).await;
    assert_eq!(page.headers()["x-frame-options"], "DENY");
}

#[tokio::test]
async fn the_load_process_ends_when_its_stdin_closes() {
    let lab = Lab::start(&[]);
    let mut command = starvelab();
    command.arg("live-load");
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut load = piped.spawn().unwrap();
    let choice = json!({ "style": "async", "rate": 1, "latency_ms": 0 });
    let order = json!({ "lab": lab.addresses, "environment": [], "choice": choice });
    writeln!(load.stdin.as_ref().unwrap(), "{order}").unwrap();
    let mut updates = BufReader::new(load.stdout.take().unwrap()).lines();
    assert!(updates.next().unwrap().unwrap().contains("mark"));

    load.stdin.take();
    eventually("the load has ended", async || load.try_wait().unwrap()).await;
    assert!(load.wait().unwrap().success());
}
