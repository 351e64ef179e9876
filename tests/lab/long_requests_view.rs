//! The routes behind the Long requests view. `browser.rs` tests the page.

use serde_json::{Value, json};

use crate::support::{Lab, eventually};

async fn work_becomes(lab: &Lab, name: &str, status: &str) -> Value {
    let has_it = async || {
        let all = lab.get(lab.control(&format!("/live/work?ids={name}"))).await;
        let work = all.json::<Value>().await.unwrap()[name].take();
        (work["status"] == status).then_some(work)
    };
    eventually(&format!("{name} is {status}"), has_it).await
}

#[tokio::test]
async fn the_server_tells_of_work_that_its_client_never_hears_of() {
    let lab = Lab::start(&[]);
    let failing =
        lab.client.post(lab.url("/reports/fire-and-forget")).header("report-name", "failing");
    let reply = failing.json(&json!({ "step": "0s", "fail_at": 3 })).send().await.unwrap();
    assert_eq!(reply.status(), 202);
    assert_eq!(work_becomes(&lab, "failing", "failed").await["steps_done"], 2);

    let stream = lab.client.get(lab.url("/reports/stream?step=10m")).header("report-name", "left");
    let stream = stream.send().await.unwrap();
    work_becomes(&lab, "left", "running").await;
    drop(stream);
    work_becomes(&lab, "left", "cancelled").await;

    let unknown = lab.get(lab.control("/live/work?ids=other")).await;
    assert_eq!(unknown.json::<Value>().await.unwrap(), json!({ "other": null }));
}

#[tokio::test]
async fn a_scratch_lab_is_guarded_and_is_never_taken_for_another() {
    let lab = Lab::start(&[]);
    let post = |path: &str| lab.client.post(lab.control(path));
    let status = async |request: reqwest::RequestBuilder| request.send().await.unwrap().status();
    let start = async || {
        let started: Value = post("/live/scratch").send().await.unwrap().json().await.unwrap();
        format!("/live/scratch/{}", started["id"].as_str().unwrap())
    };
    let first = start().await;
    let submit = format!("{first}/reports/polling");
    for path in ["/live/scratch", &format!("{first}/kill"), &submit] {
        assert_eq!(status(post(path).header("origin", "http://site.example")).await, 403, "{path}");
    }
    assert_eq!(status(post(&submit)).await, 202);
    assert_eq!(status(post(&format!("{first}/live/scratch"))).await, 404);
    assert_eq!(status(post(&format!("{first}/kill"))).await, 204);
    assert_eq!(status(post(&submit)).await, 502);
    start().await;
    assert_eq!(status(post(&submit)).await, 410);
}
