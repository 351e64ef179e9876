//! The same work as `/orders/async/{id}`, with no metrics, no probe and no timeouts.

use std::time::Duration;

use axum::extract::{Path, Query};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpSocket;

#[derive(Deserialize)]
struct Options {
    #[serde(with = "humantime_serde")]
    latency: Duration,
}

#[derive(Serialize)]
struct Order {
    id: u64,
    item: &'static str,
    quantity: u64,
}

async fn order(Path(id): Path<u64>, Query(Options { latency }): Query<Options>) -> Json<Order> {
    if !latency.is_zero() {
        tokio::time::sleep(latency).await;
    }
    Json(Order { id, item: "pager", quantity: 1 })
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    println!("{}", socket.local_addr()?);
    let listener = socket.listen(4096)?.tap_io(|stream| _ = stream.set_nodelay(true));
    axum::serve(listener, Router::new().route("/orders/async/{id}", get(order))).await
}
