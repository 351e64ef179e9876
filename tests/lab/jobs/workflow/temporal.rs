use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tokio::sync::MutexGuard;

use crate::jobs::receiver::Receiver;
use crate::jobs::{endless, expect, expect_json, get_job, job_when, post, quick, submit};
use crate::support::{Lab, Temporal, machine};

struct Setting {
    temporal: Temporal,
    receiver: Receiver,
    folder: TempDir,
    _machine: MutexGuard<'static, ()>,
}

impl Setting {
    async fn new() -> Self {
        Self {
            _machine: machine().await,
            temporal: Temporal::start().await,
            receiver: Receiver::start().await,
            folder: tempdir().unwrap(),
        }
    }

    fn lab(&self) -> Lab {
        let data_dir = self.folder.path().to_str().unwrap();
        Lab::start(&[
            "--temporal",
            &self.temporal.address,
            "--data-dir",
            data_dir,
            "--allow-callback",
            &self.receiver.origin,
        ])
    }

    fn reserved(&self, id: &str) -> Vec<PathBuf> {
        let folders = self.folder.path().join("published").read_dir().unwrap();
        let paths = folders.map(|folder| folder.unwrap().path());
        paths.filter(|path| path.to_str().unwrap().contains(id)).collect()
    }
}

fn steps(job: &Value) -> String {
    let steps = job["workflow"].as_array().unwrap().iter();
    let steps: Vec<_> = steps.map(|step| format!("{} {}", step["name"], step["status"])).collect();
    steps.join(", ").replace('"', "")
}

#[tokio::test]
#[ignore = "needs temporal"]
async fn a_workflow_retries_publishes_notifies_and_is_followed_like_a_job() {
    let setting = Setting::new().await;
    let lab = setting.lab();
    let mut report = setting.receiver.report("503,204");
    (report["fail_at"], report["fail_times"]) = (2.into(), 1.into());
    let keyed = |body| post(&lab, "workflow", body).header("idempotency-key", "k");
    let id = expect_json(202, keyed(&report)).await["id"].as_str().unwrap().to_owned();

    let events = expect(200, get_job(&lab, &format!("{id}/events"))).await.text().await.unwrap();
    let names: Vec<_> = events.lines().filter_map(|line| line.strip_prefix("event: ")).collect();
    assert_eq!(names, ["queued", "running", "progress", "progress", "completed"]);
    let job = expect_json(200, get_job(&lab, &id)).await;
    let step = |name, retries| json!({"name": name, "status": "completed", "retries": retries});
    assert_eq!(
        job["workflow"],
        json!([step("reserve", 0), step("render", 1), step("publish", 0), step("notify", 1)])
    );
    assert!(setting.receiver.completed().contains(&id));
    let calls = setting.receiver.calls("503,204");
    let pause = calls[1].at - calls[0].at;
    assert!(pause.as_millis() >= 2500, "the receiver asked for 3 s, and got {pause:?}");

    let csv = expect(200, post(&lab, "inline", &quick())).await.text().await.unwrap();
    let result = expect(200, get_job(&lab, &format!("{id}/result"))).await;
    assert_eq!(result.text().await.unwrap(), csv);
    assert_eq!(std::fs::read_to_string(setting.reserved(&id)[0].join("report.csv")).unwrap(), csv);

    let again = expect(202, keyed(&report)).await;
    assert_eq!(again.headers()["idempotent-replayed"], "true");
    assert_eq!(again.headers()["location"], format!("/jobs/{id}"));
    expect(422, keyed(&quick())).await;
    expect(409, lab.client.delete(lab.url(&format!("/jobs/{id}")))).await;
    expect(404, get_job(&lab, &uuid::Uuid::new_v4().to_string())).await;
    lab.wait_for_metric(
        "starvelab_jobs_finished_total{pattern=\"workflow\",status=\"completed\"} 1",
    )
    .await;

    drop(setting);
    expect(503, post(&lab, "workflow", &quick())).await;
}

#[tokio::test]
#[ignore = "needs temporal"]
async fn after_a_kill_it_goes_on_without_repeating_a_completed_step() {
    const ROWS: usize = 6;
    let setting = Setting::new().await;
    let mut lab = setting.lab();
    let id = submit(&lab, "workflow", &json!({"steps": ROWS, "step": "1s"})).await;
    job_when(&lab, &id, "/progress/step", 2).await;
    lab.end_with("KILL").await;
    let history = setting.temporal.history(&id);
    let completed = |event: &&Value| event["eventType"] == "EVENT_TYPE_ACTIVITY_TASK_COMPLETED";
    let rows_before = history.iter().filter(completed).count() - 1;
    assert!(rows_before < ROWS, "the kill came too late");

    let lab = setting.lab();
    let job = job_when(&lab, &id, "/status", "completed").await;
    assert_eq!(
        steps(&job),
        "reserve completed, render completed, publish completed, notify completed"
    );
    let rows_after = ROWS - rows_before;
    lab.wait_for_metric(&format!("starvelab_job_steps_total{{pattern=\"workflow\"}} {rows_after}"))
        .await;
    let csv = expect(200, get_job(&lab, &format!("{id}/result"))).await.text().await.unwrap();
    assert_eq!(csv.lines().count(), 1 + ROWS);
}

#[tokio::test]
#[ignore = "needs temporal"]
async fn a_step_that_fails_for_good_has_the_others_undone_in_reverse() {
    let setting = Setting::new().await;
    let lab = setting.lab();
    let gone = submit(&lab, "workflow", &setting.receiver.report("410")).await;
    let unrendered =
        submit(&lab, "workflow", &json!({"steps": 2, "step": "0", "fail_at": 2})).await;
    let unpublished =
        submit(&lab, "workflow?fail_in=publish", &setting.receiver.report("204")).await;
    for (id, error, expected) in [
        (
            gone,
            "the receiver answered 410",
            "render completed, publish completed, notify failed, unpublish completed, release completed",
        ),
        (
            unrendered,
            "step 2 failed, as fail_at asked",
            "render failed, release completed, notify completed",
        ),
        (
            unpublished,
            "the step failed, as fail_in asked",
            "render completed, publish failed, unpublish completed, release completed, notify completed",
        ),
    ] {
        let job = job_when(&lab, &id, "/status", "failed").await;
        assert_eq!(steps(&job), format!("reserve completed, {expected}"));
        assert_eq!(job["error"], error);
        assert!(setting.reserved(&id).is_empty());
        expect(409, get_job(&lab, &format!("{id}/result"))).await;
    }
    assert!(setting.receiver.calls("204")[0].body.contains("report.failed"));
}

#[tokio::test]
#[ignore = "needs temporal"]
async fn cancelling_stops_the_step_and_undoes_the_others() {
    let setting = Setting::new().await;
    let lab = setting.lab();
    let id = submit(&lab, "workflow", &endless()).await;
    lab.wait_for_metric("starvelab_jobs_running{pattern=\"workflow\"} 1").await;
    assert_eq!(setting.reserved(&id).len(), 1);

    let job = expect_json(200, lab.client.delete(lab.url(&format!("/jobs/{id}")))).await;
    assert_eq!(job["status"], "cancelled");
    assert_eq!(
        steps(&job),
        "reserve completed, render cancelled, release completed, notify completed"
    );
    assert!(setting.reserved(&id).is_empty());
    lab.wait_for_metric("starvelab_jobs_running{pattern=\"workflow\"} 0").await;
}

#[tokio::test]
#[ignore = "needs temporal"]
async fn from_notify_on_it_is_too_late_to_cancel() {
    let setting = Setting::new().await;
    let lab = setting.lab();
    let id = submit(&lab, "workflow", &setting.receiver.report("hang")).await;
    job_when(&lab, &id, "/workflow/3/name", "notify").await;
    expect(409, lab.client.delete(lab.url(&format!("/jobs/{id}")))).await;
}

#[tokio::test]
#[ignore = "needs temporal"]
async fn a_key_that_temporal_has_forgotten_gets_a_new_report_and_a_new_webhook() {
    let mut setting = Setting::new().await;
    let mut id = String::new();
    for _ in 0..2 {
        let lab = setting.lab();
        let keyed = post(&lab, "workflow", &setting.receiver.report("204"));
        let job = expect_json(202, keyed.header("idempotency-key", "k")).await;
        id = job["id"].as_str().unwrap().to_owned();
        job_when(&lab, &id, "/status", "completed").await;
        setting.temporal = Temporal::start().await;
    }
    assert_eq!(setting.reserved(&id).len(), 2);
    let calls = setting.receiver.calls("204");
    assert_ne!(calls[0].headers["webhook-id"], calls[1].headers["webhook-id"]);
}
