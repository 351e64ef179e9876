//! A webhook receiver in the driver's process, where it outlives a subject that is killed.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::SetOnce;
use tokio_util::task::AbortOnDropHandle;

use super::{By, End};
use crate::Load;

/// In a load's body, this stands for the receiver's URL.
pub const CALLBACK: &str = "{callback}";

pub struct Receiver {
    pub origin: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Receiver {
    /// Starts one if `load` waits for callbacks, and writes its URL into the load's body.
    pub async fn start_for(load: &mut Load) -> anyhow::Result<Option<Self>> {
        let Some(follow) = load.follow.as_ref().filter(|follow| follow.by == By::Callback) else {
            return Ok(None);
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        load.request.body = str::from_utf8(&load.request.body)?.replace(CALLBACK, &origin).into();

        let app = Router::new().route("/", post(receive)).with_state(follow.inbox.clone());
        let server = tokio::spawn(axum::serve(listener, app).into_future());
        Ok(Some(Self { origin, _server: AbortOnDropHandle::new(server) }))
    }
}

async fn receive(State(inbox): State<Inbox>, Json(message): Json<Value>) {
    let job = &message["data"];
    if let (Some(id), Some(status)) = (job["id"].as_str(), job["status"].as_str())
        && let Some(end) = End::of(status, &message["timestamp"])
    {
        inbox.slot(id).set(end).ok();
    }
}

/// Where a callback and its client meet. Either may be first: a quick job overtakes its own 202.
#[derive(Clone, Debug, Default)]
pub struct Inbox(Arc<Mutex<HashMap<String, Arc<SetOnce<End>>>>>);

impl Inbox {
    pub(super) async fn wait_for(&self, id: &str) -> End {
        // The slot stays, since with one idempotency key many arrivals wait for one job.
        self.slot(id).wait().await.clone()
    }

    fn slot(&self, id: &str) -> Arc<SetOnce<End>> {
        self.0.lock().entry(id.to_owned()).or_default().clone()
    }
}
