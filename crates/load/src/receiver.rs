//! A webhook receiver in the driver's process, where it outlives a server that is killed.

use std::net::Ipv4Addr;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::follow::{By, End, Inbox};
use crate::load::Load;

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
