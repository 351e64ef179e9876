use reqwest::RequestBuilder;
use serde_json::json;

use super::{endless, expect, get_job, submit};
use crate::support::Lab;

/// Each event as its name and its id, if any.
async fn events(request: RequestBuilder) -> Vec<String> {
    let response = expect(200, request).await;
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let describe = |frame: &str| {
        let field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
        Some(format!("{}{}", field("event: ")?, field("id:").unwrap_or_default()))
    };
    response.text().await.unwrap().split("\n\n").filter_map(describe).collect()
}

#[tokio::test]
async fn a_stream_reports_progress_and_then_the_end() {
    let lab = Lab::start(&[]);
    let stream = |query| lab.client.get(lab.url(&format!("/reports/stream?{query}")));
    assert_eq!(events(stream("steps=2&step=1ms")).await, ["progress", "progress", "completed 1"]);
    assert_eq!(events(stream("step=1ms&fail_at=2")).await, ["progress", "failed 1"]);
    expect(204, stream("steps=2&step=1ms").header("last-event-id", "1")).await;
    expect(400, stream("steps=0")).await;
}

#[tokio::test]
async fn a_stream_stops_its_work_when_the_client_leaves() {
    let lab = Lab::start(&[]);
    let stream = lab.get(lab.url("/reports/stream?step=10m")).await;
    lab.wait_for_metric(r#"starvelab_jobs_running{pattern="stream"} 1"#).await;
    lab.wait_for_metric("starvelab_streams_open 1").await;
    drop(stream);
    lab.wait_for_metric(r#"starvelab_jobs_running{pattern="stream"} 0"#).await;
    lab.wait_for_metric("starvelab_streams_open 0").await;
}

#[tokio::test]
async fn a_job_s_events_resume_from_any_point() {
    let lab = Lab::start(&[]);
    let report = json!({"steps": 2, "step": "20ms", "fail_at": 2, "fail_times": 1});
    let path = format!("{}/events", submit(&lab, "polling", &report).await);
    let after = |seen: usize| get_job(&lab, &path).header("last-event-id", seen);

    let (all, resumed_live) = tokio::join!(events(get_job(&lab, &path)), events(after(1)));
    assert_eq!(
        all.join(", "),
        "queued 1, running 2, progress 3, retrying 4, running 5, progress 6, progress 7, completed 8"
    );
    assert_eq!(resumed_live, all[1..]);
    for seen in 0..all.len() {
        assert_eq!(events(after(seen)).await, all[seen..]);
    }
    expect(204, after(all.len())).await;
    expect(400, get_job(&lab, &path).header("last-event-id", "x")).await;
}

#[tokio::test]
async fn a_quiet_stream_is_kept_alive() {
    let lab = Lab::start(&[]);
    let id = submit(&lab, "polling", &endless()).await;
    let mut stream = expect(200, get_job(&lab, &format!("{id}/events"))).await;
    while !stream.chunk().await.unwrap().expect("an open stream").starts_with(b":") {}
}
