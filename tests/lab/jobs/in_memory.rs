use serde_json::json;

use super::receiver::Receiver;
use super::{endless, expect, expect_json, post, quick, submit};
use crate::support::Lab;

#[tokio::test]
async fn inline_answers_with_the_csv_or_the_failure() {
    let lab = Lab::start(&[]);
    let csv = expect(200, post(&lab, "inline", &quick())).await.text().await.unwrap();
    assert_eq!(csv, "day,orders,revenue\r\n1,137,3423.63\r\n2,174,4348.26\r\n");
    let problem = expect_json(500, post(&lab, "inline", &json!({"step": "0", "fail_at": 3}))).await;
    assert_eq!(problem["detail"], "step 3 failed, as fail_at asked");
}

#[tokio::test]
async fn a_bad_field_is_named_with_what_it_may_be() {
    let lab = Lab::start(&[]);
    for (body, field, allowed) in [
        (json!({"steps": 0}), "steps", "1 to 1000"),
        (json!({"steps": -1}), "steps", "1 to 1000"),
        (json!({"steps": "many"}), "steps", "1 to 1000"),
        (json!({"step": 200}), "step", "with its unit"),
        (json!({"step": "1year"}), "step", "up to 10m"),
        (json!({"steps": 3, "fail_at": 4}), "fail_at", "1 to 3"),
        (json!({"fail_times": 1}), "fail_times", "with fail_at"),
        (json!({"callback_url": "soon"}), "callback_url", "http or https"),
        (json!({"stepz": 1}), "stepz", "`steps`"),
    ] {
        let problem = expect_json(400, post(&lab, "polling", &body)).await;
        assert_eq!(problem["field"], field, "{problem}");
        assert!(problem["allowed"].as_str().unwrap().contains(allowed), "{problem}");
    }
}

#[tokio::test]
async fn fire_and_forget_hides_a_failure_from_its_caller() {
    let lab = Lab::start(&[]);
    submit(&lab, "fire-and-forget", &json!({"step": "0", "fail_at": 1})).await;
    lab.wait_for_metric(
        r#"starvelab_jobs_finished_total{pattern="fire-and-forget",status="failed"} 1"#,
    )
    .await;
}

#[tokio::test]
async fn a_full_background_queue_pushes_back() {
    let lab = Lab::start(&[]);
    for _ in 0..16 {
        submit(&lab, "background-queue", &endless()).await;
    }
    lab.wait_for_metric(r#"starvelab_jobs_running{pattern="background-queue"} 16"#).await;
    for _ in 0..100 {
        submit(&lab, "background-queue", &endless()).await;
    }
    let refusal = expect(503, post(&lab, "background-queue", &endless())).await;
    assert_eq!(refusal.headers()["retry-after"], "1");
    lab.wait_for_metric(r#"starvelab_job_queue_depth{queue="background"} 100"#).await;
}

#[tokio::test]
async fn a_shutdown_drains_the_queue_and_loses_detached_work() {
    let receiver = Receiver::start().await;
    let mut lab = Lab::start(&["--allow-callback", &receiver.origin, "--drain", "25s"]);
    let mut report = receiver.report("204");
    report["step"] = "10s".into();
    submit(&lab, "fire-and-forget", &report).await;
    report["step"] = "400ms".into();
    let queued = submit(&lab, "background-queue", &report).await;

    assert!(lab.end_with("TERM").await.success());
    assert_eq!(receiver.completed(), [queued].into());
}

#[tokio::test]
async fn a_field_of_the_body_is_refused_in_the_query() {
    let lab = Lab::start(&[]);
    for query in ["steps=3", "stesp=3", "fail_times=1", "callback_url=/webhook-sink"] {
        expect(400, post(&lab, &format!("fire-and-forget?{query}"), &quick())).await;
    }
    expect(202, post(&lab, "fire-and-forget?cache=7", &quick())).await;
}
