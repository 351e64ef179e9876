//! The patterns for long requests.

mod crashes;
mod durable;
mod events;
#[cfg(target_os = "linux")]
mod full_disk;
mod grpc;
mod in_memory;
mod k6;
mod nats;
mod receiver;
mod scenarios;
mod webhooks;
mod workflow;

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};

use crate::support::{Lab, eventually};

fn quick() -> Value {
    json!({"steps": 2, "step": "1ms"})
}

fn endless() -> Value {
    json!({"steps": 2, "step": "10m"})
}

fn post(lab: &Lab, pattern: &str, body: &Value) -> RequestBuilder {
    lab.client.post(lab.url(&format!("/reports/{pattern}"))).json(body)
}

async fn expect(status: u16, request: RequestBuilder) -> Response {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), status, "{:?}", response.text().await);
    response
}

async fn expect_json(status: u16, request: RequestBuilder) -> Value {
    expect(status, request).await.json().await.unwrap()
}

/// Returns the job's id.
async fn submit(lab: &Lab, pattern: &str, body: &Value) -> String {
    expect_json(202, post(lab, pattern, body)).await["id"].as_str().unwrap().to_owned()
}

/// `path` is a job's id, and what follows it.
fn get_job(lab: &Lab, path: &str) -> RequestBuilder {
    lab.client.get(lab.url(&format!("/jobs/{path}")))
}

/// The job, once the field at this JSON pointer has this value.
async fn job_when(lab: &Lab, id: &str, pointer: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    eventually(&format!("{pointer} is {value}"), async || {
        let job = expect_json(200, get_job(lab, id)).await;
        (job.pointer(pointer) == Some(&value)).then_some(job)
    })
    .await
}
