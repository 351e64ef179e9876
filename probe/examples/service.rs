//! A service with one blocking route, and the probe that finds it.

use std::time::Duration;

use axum::Router;
use axum::routing::get;
use starvelab_probe::Probe;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt::init();

    // A taken port is no reason for a service not to start.
    let probe = Probe::start("127.0.0.1:9464").or_else(|error| {
        tracing::warn!("{error}; taking a free port instead");
        Probe::start("127.0.0.1:0")
    })?;
    let app = Router::new().route("/orders/{id}", get(order)).layer(probe.layer());

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!(
        "Try: curl http://{}/orders/42 & sleep 1; curl http://{}/diagnosis",
        listener.local_addr()?,
        probe.local_addr()
    );
    Ok(axum::serve(listener, app).await?)
}

#[expect(clippy::disallowed_methods, reason = "faulty on purpose")]
async fn order() -> &'static str {
    std::thread::sleep(Duration::from_secs(3));
    "shipped\n"
}
