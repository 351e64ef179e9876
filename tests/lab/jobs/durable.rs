use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use serde_json::json;
use tempfile::tempdir;

use super::{endless, expect, expect_json, get_job, job_when, post, quick, submit};
use crate::support::{Lab, eventually, finish, starvelab};

#[tokio::test]
async fn a_job_is_followed_to_its_download() {
    let lab = Lab::start(&[]);
    let accepted = expect(202, post(&lab, "polling", &quick())).await;
    let url = lab.url(accepted.headers()["location"].to_str().unwrap());

    let job = expect_json(200, lab.client.get(url).header("prefer", "wait=25")).await;
    assert_eq!(job["status"], "completed");
    assert_eq!(job["progress"], json!({"step": 2, "steps": 2}));
    let result = lab.get(lab.url(job["result_url"].as_str().unwrap())).await;
    assert_eq!(result.headers()["content-type"], "text/csv; charset=utf-8");
    let inline = expect(200, post(&lab, "inline", &quick())).await;
    assert_eq!(result.text().await.unwrap(), inline.text().await.unwrap());
    expect(409, lab.client.delete(lab.url(&format!("/jobs/{}", job["id"].as_str().unwrap()))))
        .await;
}

#[tokio::test]
async fn an_unfinished_job_says_when_to_ask_again() {
    let lab = Lab::start(&[]);
    let id = submit(&lab, "polling", &endless()).await;
    let reply = expect(200, get_job(&lab, &id).header("prefer", "wait=1")).await;
    assert_eq!(reply.headers()["retry-after"], "1");
    assert_eq!(reply.headers()["preference-applied"], "wait=1");
    expect(409, get_job(&lab, &format!("{id}/result"))).await;
    for unknown in ["nope", "01a3b0c2-7d00-7000-8000-000000000001"] {
        for route in ["", "/result", "/events"] {
            expect(404, get_job(&lab, &format!("{unknown}{route}"))).await;
        }
    }
}

#[tokio::test]
async fn cancelling_stops_the_work_and_frees_its_worker() {
    let lab = Lab::start(&["--job-workers", "1"]);
    let first = submit(&lab, "polling", &endless()).await;
    job_when(&lab, &first, "/status", "running").await;
    let second = submit(&lab, "polling", &quick()).await;
    lab.wait_for_metric(r#"starvelab_job_queue_depth{queue="jobs"} 1"#).await;

    for _ in 0..2 {
        let job = expect_json(200, lab.client.delete(lab.url(&format!("/jobs/{first}")))).await;
        assert_eq!(job["status"], "cancelled");
    }
    job_when(&lab, &second, "/status", "completed").await;
    lab.wait_for_metric(r#"starvelab_jobs_running{pattern="polling"} 0"#).await;
    lab.wait_for_metric(r#"starvelab_jobs_finished_total{pattern="polling",status="cancelled"} 1"#)
        .await;
}

#[tokio::test]
async fn failed_attempts_are_retried_up_to_a_limit() {
    let lab = Lab::start(&[]);
    let hopeless = submit(&lab, "polling", &json!({"step": "0", "fail_at": 2})).await;
    let flaky = submit(&lab, "polling", &json!({"step": "0", "fail_at": 2, "fail_times": 1})).await;

    let job = job_when(&lab, &flaky, "/status", "completed").await;
    assert_eq!((&job["attempts"], &job["error"]), (&json!(2), &json!(null)));
    let job = job_when(&lab, &hopeless, "/status", "failed").await;
    assert_eq!(job["attempts"], 3);
    assert_eq!(job["error"], "step 2 failed, as fail_at asked");
}

#[tokio::test]
async fn one_key_and_body_make_one_job() {
    let lab = Lab::start(&[]);
    let keyed = |pattern, body| post(&lab, pattern, &body).header("idempotency-key", "order-7");
    let jobs = join_all((0..20).map(|_| expect_json(202, keyed("polling", quick())))).await;
    assert!(jobs.iter().all(|job| job["id"] == jobs[0]["id"]));
    lab.wait_for_metric(r#"starvelab_jobs_accepted_total{pattern="polling"} 1"#).await;

    let respelt = expect(202, keyed("polling", json!({"step": "1000us", "steps": 2}))).await;
    assert_eq!(respelt.headers()["idempotent-replayed"], "true");
    assert_eq!(expect_json(422, keyed("polling", endless())).await["field"], "Idempotency-Key");
    expect(422, keyed("webhook", quick())).await;
    expect(400, post(&lab, "polling", &quick()).header("idempotency-key", "k".repeat(256))).await;
}

#[tokio::test]
async fn the_queue_is_bounded_and_finished_jobs_expire() {
    let lab = Lab::start(&["--job-queue-limit", "1", "--job-retention", "1s"]);
    let id = submit(&lab, "polling", &endless()).await;
    let refusal = expect(503, post(&lab, "polling", &quick())).await;
    assert_eq!(refusal.headers()["retry-after"], "1");

    expect(200, lab.client.delete(lab.url(&format!("/jobs/{id}")))).await;
    submit(&lab, "polling", &quick()).await;
    let gone = async || (get_job(&lab, &id).send().await.unwrap().status() == 404).then_some(());
    eventually("the job has expired", gone).await;
}

#[tokio::test]
async fn jobs_run_on_while_the_server_starves() {
    let lab = Lab::start(&["--workers", "1"]);
    submit(&lab, "polling", &json!({"steps": 2, "step": "1s"})).await;
    let _hang = tokio::spawn(lab.client.get(lab.url("/orders/sync/1?latency=60s")).send());
    lab.wait_for_metric(r#"starvelab_jobs_finished_total{pattern="polling",status="completed"} 1"#)
        .await;
}

#[tokio::test]
async fn the_data_folder_is_private_ignored_by_git_and_has_one_server() {
    let project = tempdir().unwrap();
    let folder = project.path().join("data");
    let flags = ["--data-dir", folder.to_str().unwrap()];
    let lab = Lab::start(&flags);
    let id = submit(&lab, "polling", &quick()).await;

    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([folder.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    let ignored = std::fs::read_to_string(folder.join(".gitignore")).unwrap();
    assert!(ignored.contains("/webhook-secret") && ignored.contains("/jobs.sqlite*"));

    let ports = ["--listen", "127.0.0.1:0", "--control", "127.0.0.1:0"];
    let second = finish(starvelab().arg("serve").args(ports).args(flags)).exited_with(2);
    assert!(second.stderr.contains("in use by another starvelab"), "{}", second.stderr);
    job_when(&lab, &id, "/status", "completed").await;
}
