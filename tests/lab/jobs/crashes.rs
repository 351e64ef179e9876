use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use standardwebhooks::Webhook;
use tempfile::{TempDir, tempdir};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use super::receiver::Receiver;
use super::{expect_json, get_job, job_when, post, quick, submit};
use crate::support::{Lab, eventually, finish, machine, starvelab};

fn start(folder: &TempDir, receiver: &Receiver) -> Lab {
    Lab::start(&[
        "--data-dir",
        folder.path().to_str().unwrap(),
        "--allow-callback",
        &receiver.origin,
    ])
}

#[tokio::test]
async fn twenty_kills_under_load_lose_no_job_and_no_webhook() {
    let _machine = machine().await;
    let (folder, receiver) = (tempdir().unwrap(), Receiver::start().await);
    let mut accepted = HashSet::new();
    let mut dice = fastrand::Rng::with_seed(9);
    for _ in 0..20 {
        let mut lab = start(&folder, &receiver);
        accepted.insert(submit(&lab, "webhook", &receiver.report("204")).await);
        let request = post(&lab, "webhook", &receiver.report("204"));
        let client = async |_| {
            let mut ids = Vec::new();
            while let Ok(reply) = request.try_clone().unwrap().send().await {
                assert_eq!(reply.status(), 202);
                ids.push(reply.headers()["location"].to_str().unwrap().replace("/jobs/", ""));
                sleep(Duration::from_millis(5)).await;
            }
            ids
        };
        let kill = async {
            sleep(Duration::from_millis(dice.u64(50..300))).await;
            lab.end_with("KILL").await
        };
        accepted.extend(tokio::join!(join_all((0..8).map(client)), kill).0.concat());
    }

    let lab = start(&folder, &receiver);
    let all_heard_of = async || accepted.is_subset(&receiver.completed()).then_some(());
    eventually("every accepted job has called back", all_heard_of).await;
    let mut interrupted = 0;
    for id in &accepted {
        let job = expect_json(200, get_job(&lab, id)).await;
        assert_eq!(job["status"], "completed");
        interrupted += usize::from(job["attempts"] != 1);
    }
    println!("{} jobs accepted, {interrupted} interrupted, none lost", accepted.len());
    assert!(interrupted > 0, "no kill hit a running job");
}

#[tokio::test]
async fn a_crash_costs_no_retry_and_forgets_no_key() {
    let (folder, receiver) = (tempdir().unwrap(), Receiver::start().await);
    let report = json!({"steps": 1, "step": "10m"});
    let mut first_id = Value::Null;
    for (attempt, signal) in (1..).zip(["KILL", "KILL", "TERM", "KILL", "KILL"]) {
        let mut lab = start(&folder, &receiver);
        let id = expect_json(202, post(&lab, "polling", &report).header("idempotency-key", "k"))
            .await["id"]
            .take();
        if attempt == 1 {
            first_id = id.clone();
        }
        assert_eq!(id, first_id);
        let job = job_when(&lab, id.as_str().unwrap(), "/attempts", attempt).await;
        assert_eq!((&job["status"], &job["error"]), (&json!("running"), &Value::Null));
        lab.end_with(signal).await;
    }
}

#[tokio::test]
async fn a_crash_does_not_use_up_fail_times() {
    let (folder, receiver) = (tempdir().unwrap(), Receiver::start().await);
    let mut lab = start(&folder, &receiver);
    let report = json!({"steps": 1, "step": "2s", "fail_at": 1, "fail_times": 1});
    let id = submit(&lab, "polling", &report).await;
    job_when(&lab, &id, "/status", "running").await;
    lab.end_with("KILL").await;
    let job = job_when(&start(&folder, &receiver), &id, "/status", "completed").await;
    assert_eq!(job["attempts"], 3, "one cut off, one failed and one completed");
}

#[tokio::test]
async fn a_webhook_cut_off_by_a_crash_comes_again_under_the_same_id_and_secret() {
    let (folder, receiver) = (tempdir().unwrap(), Receiver::start().await);
    let mut lab = start(&folder, &receiver);
    let id = submit(&lab, "webhook", &receiver.report("hang,204")).await;
    let first = eventually("it is sent", async || receiver.calls("hang,204").pop()).await;
    lab.end_with("KILL").await;

    job_when(&start(&folder, &receiver), &id, "/webhook/status", "delivered").await;
    let second = receiver.calls("hang,204").remove(1);
    assert_eq!(first.headers["webhook-id"], second.headers["webhook-id"]);
    let secret = fs::read_to_string(folder.path().join("webhook-secret")).unwrap();
    for call in [first, second] {
        Webhook::new(secret.trim()).unwrap().verify(call.body.as_bytes(), &call.headers).unwrap();
    }
}

#[tokio::test]
async fn a_file_damaged_after_a_crash_is_refused_and_its_log_is_kept() {
    let (folder, receiver) = (tempdir().unwrap(), Receiver::start().await);
    let mut lab = start(&folder, &receiver);
    let id = submit(&lab, "polling", &quick()).await;
    lab.end_with("KILL").await;

    let file = folder.path().join("jobs.sqlite");
    let sound = fs::read(&file).unwrap();
    for damaged in ["x".repeat(5000), String::new()] {
        fs::write(&file, &damaged).unwrap();
        let flags = "serve --supervised --listen 127.0.0.1:0 --control 127.0.0.1:0 --data-dir";
        let refusal = finish(starvelab().args(flags.split(' ')).arg(folder.path())).exited_with(2);
        assert!(refusal.stderr.contains("it is damaged"), "{}", refusal.stderr);
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
    fs::write(&file, sound).unwrap();
    job_when(&start(&folder, &receiver), &id, "/status", "completed").await;
}

#[tokio::test]
async fn after_a_clean_stop_the_database_file_alone_is_a_backup() {
    let (folder, copy, receiver) =
        (tempdir().unwrap(), tempdir().unwrap(), Receiver::start().await);
    let mut lab = start(&folder, &receiver);
    // Its body comes only when the stop has begun.
    let mut late = TcpStream::connect(lab.addresses.server).await.unwrap();
    let head = "POST /reports/polling HTTP/1.1\r\nhost: lab\r\ncontent-length: 2\r\n\r\n";
    late.write_all(head.as_bytes()).await.unwrap();
    lab.wait_for_metric("starvelab_http_requests_in_flight{route=\"/reports/polling\"} 1").await;
    let (server, mut reply) = (lab.addresses.server, String::new());
    let finishing = async {
        eventually("the port is closed", async || TcpStream::connect(server).await.err()).await;
        late.write_all(b"{}").await.unwrap();
        late.read_to_string(&mut reply).await.unwrap();
    };
    tokio::join!(lab.end_with("TERM"), finishing);

    fs::copy(folder.path().join("jobs.sqlite"), copy.path().join("jobs.sqlite")).unwrap();
    let job: Value = serde_json::from_str(reply.lines().last().unwrap()).unwrap();
    job_when(&start(&copy, &receiver), job["id"].as_str().unwrap(), "/status", "running").await;
}
