use futures_util::future::join_all;
use serde_json::json;
use standardwebhooks::Webhook;
use tempfile::tempdir;

use super::{Worker, api};
use crate::jobs::receiver::Receiver;
use crate::jobs::{endless, expect, expect_json, get_job, job_when, post, quick, submit};
use crate::support::{Lab, Nats, Workspace, eventually, finish};

#[tokio::test]
#[ignore = "needs nats-server"]
async fn any_instance_answers_for_a_job_streams_it_and_cancels_it() {
    let (nats, receiver) = (Nats::start(""), Receiver::start().await);
    let [first, second] = [(); 2].map(|()| api(&nats.url(), &receiver));
    let id = submit(&first, "polling", &quick()).await;
    let events = expect(200, get_job(&second, &format!("{id}/events"))).await;

    let worker = Worker::start(&nats.url());
    let events = events.text().await.unwrap();
    let names: Vec<_> = events.lines().filter_map(|line| line.strip_prefix("event: ")).collect();
    assert_eq!(names, ["queued", "running", "progress", "progress", "completed"]);
    let csv = expect(200, get_job(&second, &format!("{id}/result"))).await;
    assert_eq!(csv.text().await.unwrap().lines().count(), 3);

    let id = submit(&first, "polling", &endless()).await;
    let running = async |count| (worker.running("polling").await == count).then_some(());
    eventually("the worker has begun", async || running(1).await).await;
    expect(200, second.client.delete(second.url(&format!("/jobs/{id}")))).await;
    eventually("the worker has stopped", async || running(0).await).await;
    job_when(&first, &id, "/status", "cancelled").await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn one_key_sent_to_two_instances_at_once_makes_one_job() {
    let (nats, receiver) = (Nats::start(""), Receiver::start().await);
    let labs = [(); 2].map(|()| api(&nats.url(), &receiver));
    let keyed = |lab, body| post(lab, "polling", &body).header("idempotency-key", "k");
    let sends = labs.iter().cycle().take(10).map(|lab| expect_json(202, keyed(lab, quick())));
    let jobs = join_all(sends).await;
    assert!(jobs.iter().all(|job| job["id"] == jobs[0]["id"]));
    expect(422, keyed(&labs[1], endless())).await;
    labs[0].wait_for_metric("starvelab_job_queue_depth{queue=\"jobs\"} 1").await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn another_instance_delivers_the_webhook_under_the_same_secret() {
    let (nats, receiver, folder) = (Nats::start(""), Receiver::start().await, tempdir().unwrap());
    let data_dir = folder.path().to_str().unwrap();
    let first = Lab::start(&[
        "--nats",
        &nats.url(),
        "--job-workers",
        "0",
        "--allow-callback",
        &receiver.origin,
        "--data-dir",
        data_dir,
    ]);
    let id = submit(&first, "webhook", &receiver.report("500,204")).await;
    drop(first);

    let (second, _worker) = (api(&nats.url(), &receiver), Worker::start(&nats.url()));
    job_when(&second, &id, "/webhook/status", "delivered").await;
    let secret = std::fs::read_to_string(folder.path().join("webhook-secret")).unwrap();
    let call = receiver.calls("500,204").remove(1);
    Webhook::new(secret.trim()).unwrap().verify(call.body.as_bytes(), &call.headers).unwrap();

    let stranger = Workspace::new();
    stranger.write("webhook-secret", &starvelab_jobs::generate_webhook_secret());
    let mut serve = stranger.starvelab([
        "serve",
        "--listen=127.0.0.1:0",
        "--control=127.0.0.1:0",
        "--supervised",
    ]);
    let refused = finish(serve.args(["--data-dir", ".", "--nats", &nats.url()])).exited_with(2);
    assert!(refused.stderr.contains("--webhook-secret"), "{}", refused.stderr);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_job_that_always_fails_is_marked_failed_and_leaves_the_queue() {
    let nats = Nats::start("");
    let lab = Lab::start(&["--nats", &nats.url(), "--job-queue-limit", "1"]);
    let id = submit(&lab, "polling", &json!({"steps": 1, "step": "0", "fail_at": 1})).await;
    assert_eq!(job_when(&lab, &id, "/status", "failed").await["attempts"], 3);
    eventually("there is room again", async || {
        let reply = post(&lab, "polling", &endless()).send().await.unwrap();
        (reply.status() == 202).then_some(())
    })
    .await;
    expect(503, post(&lab, "polling", &quick())).await;
}
