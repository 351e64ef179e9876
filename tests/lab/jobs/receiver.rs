use std::collections::HashSet;
use std::future::pending;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{Path, State};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct Call {
    pub at: Instant,
    pub script: String,
    pub headers: HeaderMap,
    pub body: String,
}

/// A webhook receiver whose path is its script: `/500,204` answers 500 and from then on 204, and
/// `hang` never answers. A 503 asks for a pause of 3 s.
#[derive(Clone)]
pub struct Receiver {
    pub origin: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let receiver = Self { origin, calls: Arc::default() };
        let app = Router::new().route("/{script}", axum::routing::any(answer));
        tokio::spawn(axum::serve(listener, app.with_state(receiver.clone())).into_future());
        receiver
    }

    /// A request for a quick report that calls back to this script.
    pub fn report(&self, script: &str) -> Value {
        json!({"steps": 2, "step": "20ms", "callback_url": format!("{}/{script}", self.origin)})
    }

    pub fn calls(&self, script: &str) -> Vec<Call> {
        self.calls.lock().iter().filter(|call| call.script == script).cloned().collect()
    }

    /// The jobs whose completion was reported.
    pub fn completed(&self) -> HashSet<String> {
        let calls = self.calls.lock();
        let messages = calls.iter().map(|call| serde_json::from_str::<Value>(&call.body).unwrap());
        messages
            .filter(|message| message["type"] == "report.completed")
            .map(|message| message["data"]["id"].as_str().unwrap().to_owned())
            .collect()
    }
}

async fn answer(
    State(receiver): State<Receiver>,
    Path(script): Path<String>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, [(&'static str, &'static str); 1]) {
    let earlier = if script.contains(',') { receiver.calls(&script).len() } else { 0 };
    receiver.calls.lock().push(Call { at: Instant::now(), script: script.clone(), headers, body });
    match script.split(',').take(earlier + 1).last().unwrap() {
        "hang" => pending().await,
        "503" => (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "3")]),
        status => (status.parse().unwrap(), [("location", "/200")]),
    }
}
