//! The layer's cost for each request, in process: no socket, no HTTP parser.

use std::hint::black_box;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use axum::routing::get;
use starvelab_probe::Monitor;
use tower::Service;
use tower::layer::util::Identity;

use crate::percentile;

const ROUNDS: usize = 200;
const REQUESTS: u32 = 5000;

pub fn measure() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let monitor = Monitor::builder(runtime.handle().clone()).start().unwrap();
    let bare = || Router::new().route("/orders/async/{id}", get(async || "ok"));
    let routers = [bare(), bare().layer(Identity::new()), bare().layer(monitor.layer())];
    let mut routers = routers.map(|router| (router.with_state(()), Vec::new()));
    // Short rounds in turn, so that a noisy moment falls on all three alike.
    for _ in 0..ROUNDS {
        for (router, times) in &mut routers {
            times.push(runtime.block_on(nanos_per_request(router)));
        }
    }
    let [bare, empty, probe] = routers.map(|(_, times)| percentile(times, 10));
    println!("A request through axum's router, in process");
    println!("  no layer                  {bare:7.0} ns");
    println!("  a layer that does nothing {empty:7.0} ns  (+{:.0})", empty - bare);
    println!(
        "  the probe's layer         {probe:7.0} ns  (+{:.0}, of which its own {:.0})",
        probe - bare,
        probe - empty
    );
}

async fn nanos_per_request(router: &mut Router) -> f64 {
    let started = Instant::now();
    for _ in 0..REQUESTS {
        let request = Request::get("/orders/async/42").body(Body::empty()).unwrap();
        black_box(router.call(request).await.unwrap());
    }
    started.elapsed().as_nanos() as f64 / f64::from(REQUESTS)
}
