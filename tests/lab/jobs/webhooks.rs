use std::process::Command;

use futures_util::future::join_all;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::receiver::{Call, Receiver};
use super::{expect, expect_json, get_job, job_when, post, quick, submit};
use crate::support::{Lab, eventually, finish, starvelab};

const SECRET: &str = "whsec_c3RhcnZlbGFiIHRlc3RzIHNpZ24gd2l0aCB0aGlz";

async fn start() -> (Lab, Receiver) {
    let receiver = Receiver::start().await;
    (Lab::start(&["--allow-callback", &receiver.origin, "--webhook-secret", SECRET]), receiver)
}

/// The calls for one report, and the statuses that its job lists, once the webhook is `settled`.
async fn deliver(script: &str, settled: &str) -> (Vec<Call>, Vec<Value>) {
    let (lab, receiver) = start().await;
    let id = submit(&lab, "webhook", &receiver.report(script)).await;
    let job = job_when(&lab, &id, "/webhook/status", settled).await;
    assert!(receiver.calls("200").is_empty(), "a redirect was followed");
    let attempts = job["webhook"]["attempts"].as_array().unwrap();
    (receiver.calls(script), attempts.iter().map(|attempt| attempt["status"].clone()).collect())
}

#[tokio::test]
async fn a_webhook_is_repeated_under_one_id_until_it_gets_2xx() {
    let (calls, statuses) = deliver("500,307,204", "delivered").await;
    assert_eq!(statuses, [500, 307, 204]);
    assert_eq!(calls.len(), 3);
    for call in &calls {
        Webhook::new(SECRET).unwrap().verify(call.body.as_bytes(), &call.headers).unwrap();
        assert_eq!(call.headers["webhook-id"], calls[0].headers["webhook-id"]);
        assert_eq!(call.body, calls[0].body);
    }
}

#[tokio::test]
async fn retry_after_holds_back_every_call_to_that_receiver() {
    let (lab, receiver) = start().await;
    let first = submit(&lab, "webhook", &receiver.report("503,204")).await;
    job_when(&lab, &first, "/webhook/attempts/0/status", 503).await;
    submit(&lab, "webhook", &receiver.report("503,204")).await;
    job_when(&lab, &first, "/webhook/status", "delivered").await;
    let calls = receiver.calls("503,204");
    let pause = calls[1].at - calls[0].at;
    assert!(pause.as_millis() >= 2900, "{pause:?}");
}

#[tokio::test]
async fn gone_stops_the_retries() {
    let (calls, statuses) = deliver("410", "abandoned").await;
    assert_eq!((calls.len(), statuses), (1, vec![json!(410)]));
}

#[tokio::test]
#[ignore = "needs Python with the standardwebhooks package"]
async fn the_python_package_verifies_the_signature() {
    const VERIFY: &str = "import json, sys, standardwebhooks
secret, body, headers = sys.argv[1:]
print(standardwebhooks.Webhook(secret).verify(body, json.loads(headers))['type'])";

    let Call { headers, body, .. } = deliver("204", "delivered").await.0.remove(0);
    let headers = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
    let headers = Value::from_iter(headers).to_string();
    let verify =
        |body: &str| finish(Command::new("python3").args(["-c", VERIFY, SECRET, body, &headers]));
    assert_eq!(verify(&body).exited_with(0).stdout, "report.completed\n");
    assert!(verify(&body.replace("completed", "failed")).stderr.contains("No matching signature"));
}

#[tokio::test]
async fn a_slow_receiver_delays_no_other() {
    let (lab, receiver) = start().await;
    let slow_report = receiver.report("hang");
    let slow = join_all((0..100).map(|_| submit(&lab, "webhook", &slow_report))).await;
    eventually("it hangs", async || (receiver.calls("hang").len() >= 64).then_some(())).await;

    let id = submit(&lab, "webhook", &receiver.report("204")).await;
    job_when(&lab, &id, "/webhook/status", "delivered").await;
    assert_eq!(receiver.calls("hang").len(), 64);
    assert_eq!(expect_json(200, get_job(&lab, &slow[0])).await["webhook"]["attempts"], json!([]));
}

#[tokio::test]
async fn an_origin_that_was_not_named_is_refused() {
    let (lab, receiver) = (Lab::start(&[]), Receiver::start().await);
    for pattern in ["webhook", "polling", "inline", "fire-and-forget", "background-queue"] {
        let problem = expect_json(422, post(&lab, pattern, &receiver.report("204"))).await;
        let advice = format!("--allow-callback {}", receiver.origin);
        assert!(problem["detail"].as_str().unwrap().contains(&advice), "{problem}");
    }
    assert!(receiver.calls("204").is_empty());
}

#[tokio::test]
async fn the_sink_takes_only_signed_deliveries_and_asks_them_for_no_token() {
    let lab = Lab::start(&["--control", "0.0.0.0:0", "--token", "opensesame"]);
    let id = submit(&lab, "webhook", &quick()).await;
    job_when(&lab, &id, "/webhook/status", "delivered").await;
    expect(401, lab.client.post(lab.control("/webhook-sink")).body("{}")).await;

    let read = || lab.client.get(lab.control(&format!("/webhook-sink?job={id}")));
    expect(401, read()).await;
    let inbox = expect_json(200, read().bearer_auth("opensesame")).await;
    assert_eq!((&inbox["received"], &inbox["rejected"]), (&json!(1), &json!(1)));
    assert_eq!(
        inbox["deliveries"][0]["payload"]["data"]["result_url"],
        format!("/jobs/{id}/result")
    );
}

#[test]
fn a_bad_secret_is_refused_and_not_shown() {
    let flags = "serve --listen 127.0.0.1:0 --control 127.0.0.1:0 --webhook-secret hunter2";
    let stderr = finish(starvelab().args(flags.split(' '))).exited_with(2).stderr;
    assert!(stderr.contains("expected whsec_") && !stderr.contains("hunter2"), "{stderr}");
}
